package dev.tensorrepl.session;

import dev.tensorrepl.display.Display;
import java.nio.CharBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns users' values into displays. It may run their code. Safe on any thread. */
public final class Presenter {
    private final Frontend frontend;
    private volatile Function<Object, Optional<Display>> richForm = _ -> Optional.empty();
    private volatile @Nullable String lastId;
    private final Queue<Runnable> atCellEnd = new ConcurrentLinkedQueue<>();

    Presenter(Frontend frontend) {
        this.frontend = frontend;
    }

    /** Sets what gives some values a richer form beside their text, for front ends that draw one. */
    public void setRichForm(Function<Object, Optional<Display>> richForm) {
        this.richForm = richForm;
    }

    /** A value as some MIME types, or with none given as suits it best. */
    public Display render(@Nullable Object value, List<String> types) {
        if (value instanceof Display display) {
            return display;
        }

        Optional<Display> own = value == null ? Optional.empty() : frontend.present(value, types);
        if (own.isPresent()) {
            return own.get();
        }
        String text = value instanceof String string ? Values.render(CharBuffer.wrap(string)) : Values.render(value);
        Optional<Display> rich = value != null && frontend.isRich() && !types.equals(List.of("text/plain"))
                ? richForm.apply(value)
                : Optional.empty();
        return rich.<Display>map(form -> new Display.Rich(text, form)).orElse(Display.text(text));
    }

    /** Returns an id for {@link #update}. */
    public String show(Display display) {
        String id = UUID.randomUUID().toString();
        frontend.show(id, display);
        lastId = id;
        return id;
    }

    public void update(String id, Display display) {
        frontend.update(id, display);
    }

    public void clear() {
        frontend.clear();
    }

    /** The value of a cell. The id that it has just got for showing something is nothing to show again. */
    Optional<Display> result(@Nullable Object value) {
        if (value != null && lastId != null && lastId.equals(value)) {
            return Optional.empty();
        }
        return Optional.of(
                value instanceof String && !frontend.isRich()
                        ? Display.text(Values.render(value))
                        : render(value, List.of()));
    }

    /** Registers what finishes a display that the cell may leave unfinished. */
    public void whenCellEnds(Runnable finish) {
        atCellEnd.add(finish);
    }

    void endCell() {
        for (Runnable finish = atCellEnd.poll(); finish != null; finish = atCellEnd.poll()) {
            finish.run();
        }
    }

    void forgetId() {
        lastId = null;
    }
}
