package dev.tensorrepl.kernel;

import dev.tensorrepl.session.LineInput;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.zeromq.SocketType;
import org.zeromq.ZMQ;

/** Stdin in a notebook: each line is asked of the client that sent the cell. */
final class CellInput extends LineInput {
    private static final int LOOK_EVERY_MILLIS = 100;
    private static final String END_OF_INPUT = "\u0004";

    private final Wire wire;
    private final Publisher publisher;
    private final ZMQ.Socket socket;

    /** An interrupt would break the socket, so the cell's thread never touches it. */
    private final ExecutorService owner = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().daemon().name("jupyter-stdin").factory());

    private volatile Request cell = Request.NONE;

    CellInput(Wire wire, Publisher publisher) {
        this.wire = wire;
        this.publisher = publisher;
        this.socket = wire.bind(SocketType.ROUTER, wire.connection.getStdinPort());
    }

    /** Sets who is asked; {@link Request#NONE} between cells. */
    void setCell(Request cell) {
        this.cell = cell;
    }

    @Override
    protected String readLine() throws IOException {
        Request asked = cell;
        if (!asked.flag("allow_stdin", false)) {
            // This is no IOException, since a Scanner would swallow that.
            throw new IllegalStateException("there is no stdin: no cell is running, or its client takes no input");
        }
        CompletableFuture<String> answer = new CompletableFuture<>();
        try {
            publisher.flush();
            owner.execute(() -> ask(asked, answer));
            String value = answer.get();
            return value.equals(END_OF_INPUT) ? "" : value + "\n";
        } catch (InterruptedException | ExecutionException e) {
            throw new InterruptedIOException();
        } finally {
            answer.complete(END_OF_INPUT);
        }
    }

    private void ask(Request asked, CompletableFuture<String> answer) {
        while (wire.receive(socket, 0).isPresent()) {
            // An answer to a question that was interrupted.
        }
        wire.reply(socket, asked, "input_request", Map.of("prompt", "", "password", false));
        while (!answer.isDone() && asked.equals(cell)) {
            wire.receive(socket, LOOK_EVERY_MILLIS)
                    .filter(reply -> reply.type().equals("input_reply"))
                    .ifPresent(reply -> answer.complete(reply.text("value")));
        }
        answer.complete(END_OF_INPUT);
    }
}
