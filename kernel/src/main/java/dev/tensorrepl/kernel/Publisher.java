package dev.tensorrepl.kernel;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.zeromq.SocketType;
import org.zeromq.ZMQ;

/**
 * All that goes out on IOPub, in order, from any thread. Printed text is sent in batches, and a cell's output is cut off
 * at a limit, so that memory stays bounded.
 */
final class Publisher {
    private static final long MAX_CHARACTERS_PER_CELL = 32 << 20;

    /** What a message counts for besides its content. */
    private static final int OVERHEAD = 200;

    private static final int MAX_BATCH = 1 << 20;
    private static final long BATCH_MILLIS = 25;

    private sealed interface Pending {}

    private record Text(Request parent, String stream, StringBuilder text) implements Pending {
        Message toMessage() {
            return new Message(parent, "stream", Map.of("name", stream, "text", text.toString()));
        }
    }

    private record Message(Request parent, String type, Map<String, ?> content) implements Pending {}

    /** Stands for the latest update of a display, since only that one is worth sending. */
    private record Update(String id) implements Pending {}

    private final Wire wire;
    private final ZMQ.Socket socket;
    private List<Pending> queue = new ArrayList<>();
    private Map<String, Message> updates = new HashMap<>();

    /** The latest content of each progress bar that the cell has not finished, by its id. */
    private final Map<String, Map<String, ?>> bars = new LinkedHashMap<>();

    /** Whether the next output will replace all that the cell shows. */
    private boolean clearing;

    private boolean urgent;
    private boolean sending;
    private Request cell = Request.NONE;
    private boolean muted;
    private long room = MAX_CHARACTERS_PER_CELL;

    Publisher(Wire wire) {
        this.wire = wire;
        this.socket = wire.bind(SocketType.PUB, wire.connection.getIopubPort());
        JupyterKernel.start("jupyter-iopub", this::serve);
    }

    /** Output from now on, of whichever thread, belongs to this request. */
    synchronized void beginCell(Request request) {
        cell = request;
        room = MAX_CHARACTERS_PER_CELL;
        bars.clear();
        clearing = false;
    }

    synchronized void setMuted(boolean muted) {
        this.muted = muted;
    }

    /** Sends at once, after what is waiting, and whatever the limit. */
    synchronized void send(Request parent, String type, Map<String, ?> content) {
        queue.add(new Message(parent, type, content));
        urgent = true;
        notifyAll();
    }

    /** Like {@link #send}, for the cell, unless that is silent. */
    synchronized void outcome(String type, Map<String, ?> content) {
        if (!muted) {
            send(cell, type, content);
        }
    }

    synchronized void print(String stream, String text) {
        if (!queue.isEmpty()
                && queue.getLast() instanceof Text last
                && last.parent().equals(cell)
                && last.stream().equals(stream)
                && last.text().length() < MAX_BATCH) {
            if (admits(text.length())) {
                last.text().append(text);
            }
        } else if (admits(OVERHEAD + (long) text.length())) {
            restoreBars();
            add(new Text(cell, stream, new StringBuilder(text)));
        }
    }

    /** Publishes other output of the cell. The size is roughly its number of characters. */
    synchronized void output(String type, Map<String, ?> content, long size) {
        if (admits(OVERHEAD + size)) {
            restoreBars();
            add(new Message(cell, type, content));
        }
    }

    /** Clears the cell's output when the next comes, but for its running progress bars. */
    synchronized void clear() {
        if (admits(OVERHEAD)) {
            add(new Message(cell, "clear_output", Map.of("wait", true)));
            clearing = true;
        }
    }

    /** Notes the state of a progress bar that has been shown. */
    synchronized void track(String id, Map<String, ?> content, boolean finished) {
        if (finished) {
            bars.remove(id);
        } else if (!muted) {
            bars.put(id, content);
        }
    }

    synchronized void update(String id, Map<String, ?> content) {
        if (!muted && updates.put(id, new Message(cell, "update_display_data", content)) == null) {
            add(new Update(id));
        }
    }

    /** Waits until all that is queued has been handed to the socket. */
    synchronized void flush() throws InterruptedException {
        urgent = true;
        notifyAll();
        while (sending || !queue.isEmpty()) {
            wait();
        }
    }

    private void restoreBars() {
        if (clearing) {
            clearing = false;
            bars.forEach((id, content) -> {
                add(new Message(cell, "display_data", content));
                // Later updates are merged into one that is waiting, so that has to come after this too.
                if (updates.containsKey(id)) {
                    add(new Update(id));
                }
            });
        }
    }

    private boolean admits(long size) {
        if (muted || room < 0) {
            return false;
        }
        room -= size;
        if (room < 0) {
            String notice = "\nThe rest of this cell's output is left out: a cell may show "
                    + (MAX_CHARACTERS_PER_CELL >> 20) + " MiB.\n";
            add(new Message(cell, "stream", Map.of("name", "stderr", "text", notice)));
        }
        return room >= 0;
    }

    private void add(Pending pending) {
        queue.add(pending);
        if (queue.size() == 1) {
            notifyAll();
        }
    }

    private void serve() {
        while (true) {
            try {
                for (Message message : nextBatch()) {
                    wire.publish(socket, message.parent(), message.type(), message.content());
                }
            } catch (InterruptedException | RuntimeException | OutOfMemoryError e) {
                wire.log("lost some output: " + e);
            }
        }
    }

    @SuppressWarnings("WaitNotInLoop") // Waking early only makes a batch smaller.
    private synchronized List<Message> nextBatch() throws InterruptedException {
        sending = false;
        notifyAll();
        while (queue.isEmpty()) {
            wait();
        }
        if (!urgent) {
            wait(BATCH_MILLIS);
        }
        List<Message> batch = queue.stream()
                .map(pending -> switch (pending) {
                    case Message message -> message;
                    case Update update -> requireNonNull(updates.get(update.id()));
                    case Text text -> text.toMessage();
                })
                .toList();
        queue = new ArrayList<>();
        updates = new HashMap<>();
        urgent = false;
        sending = true;
        return batch;
    }
}
