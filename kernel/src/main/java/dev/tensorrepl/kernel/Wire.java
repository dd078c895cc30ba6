package dev.tensorrepl.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.session.source.ScriptText;
import java.io.PrintStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dflib.jjava.jupyter.kernel.KernelConnectionProperties;
import org.dflib.jjava.jupyter.messages.HMACGenerator;
import org.zeromq.SocketType;
import org.zeromq.ZContext;
import org.zeromq.ZMQ;
import org.zeromq.ZMQException;

/** Sockets where the connection file says, and signed messages on them. Each socket belongs to one thread. */
final class Wire {
    static final String PROTOCOL = "5.3";
    private static final byte[] DELIMITER = "<IDS|MSG>".getBytes(UTF_8);
    private static final int SIGNED_PARTS = 4;
    private static final Gson GSON =
            new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

    /** This is more than one cell can queue before its output is cut off, so a slow client loses nothing. */
    private static final int MAX_QUEUED_MESSAGES = 250_000;

    final KernelConnectionProperties connection;

    private final ZContext context = new ZContext();
    private final HMACGenerator signer;
    private final String session = UUID.randomUUID().toString();
    private final AtomicLong sent = new AtomicLong();
    private final PrintStream log = System.err;

    /** Throws an {@link IllegalArgumentException} if the connection file is not one. */
    Wire(String connectionFile) {
        try {
            connection = KernelConnectionProperties.parse(ScriptText.read(connectionFile));
            if (connection == null
                    || connection.getIp() == null
                    || connection.getTransport() == null
                    || connection.getShellPort() <= 0) {
                throw new JsonParseException("it lacks ip, transport or shell_port");
            }
            signer = connection.createHMACGenerator();
        } catch (JsonParseException | java.security.GeneralSecurityException e) {
            throw new IllegalArgumentException(
                    connectionFile + " is not a usable connection file: " + e.getMessage(), e);
        }
        if (!connection.getTransport().equals("tcp")) {
            // JeroMQ would quietly listen on a TCP port instead.
            throw new IllegalArgumentException("the transport must be tcp, not " + connection.getTransport());
        }
    }

    ZMQ.Socket bind(SocketType type, int port) {
        ZMQ.Socket socket = context.createSocket(type);
        boolean ipv6 = connection.getIp().contains(":");
        String address = "tcp://" + (ipv6 ? "[" + connection.getIp() + "]" : connection.getIp()) + ":" + port;
        socket.setIPv6(ipv6);
        socket.setSndHWM(MAX_QUEUED_MESSAGES);
        if (type == SocketType.ROUTER) {
            // A client that reconnects under its old identity takes over from its stale connection.
            socket.setRouterHandover(true);
        }
        try {
            socket.bind(address);
        } catch (ZMQException e) {
            throw new IllegalArgumentException("cannot listen on " + address + ": " + e.getMessage(), e);
        }
        return socket;
    }

    /**
     * The next sound message. Others are dropped.
     *
     * @param timeoutMillis -1 to wait for good
     */
    Optional<Request> receive(ZMQ.Socket socket, int timeoutMillis) {
        socket.setReceiveTimeOut(timeoutMillis);
        for (byte[] first = socket.recv(); first != null; first = socket.recv()) {
            List<byte[]> frames = new ArrayList<>(List.of(first));
            while (socket.hasReceiveMore()) {
                frames.add(socket.recv());
            }
            try {
                return Optional.of(decode(frames));
            } catch (JsonParseException e) {
                log("dropped a message: " + e.getMessage());
            }
        }
        return Optional.empty();
    }

    /** Sends to whoever sent a request. */
    void reply(ZMQ.Socket socket, Request parent, String type, Map<String, ?> content) {
        send(socket, parent.identities(), parent, type, content);
    }

    void publish(ZMQ.Socket socket, Request parent, String type, Map<String, ?> content) {
        send(socket, List.of(type.getBytes(UTF_8)), parent, type, content);
    }

    /** Writes to the real stderr, which Jupyter shows in its own log. */
    void log(String message) {
        log.println("tensor-repl: " + PlainText.line(PlainText.cut(message, 300)));
    }

    private void send(ZMQ.Socket socket, List<byte[]> identities, Request parent, String type, Map<String, ?> content) {
        String id = session + "_" + sent.incrementAndGet();
        String date = Instant.now().truncatedTo(ChronoUnit.MICROS).toString();
        Map<String, String> header = Map.of(
                "msg_id",
                id,
                "session",
                session,
                "username",
                "kernel",
                "date",
                date,
                "msg_type",
                type,
                "version",
                PROTOCOL);
        byte[][] parts = Stream.of(header, parent.header(), Map.of(), content)
                .map(part -> GSON.toJson(part).getBytes(UTF_8))
                .toArray(byte[][]::new);
        byte[] signature = signer.calculateSignature(parts).getBytes(UTF_8);
        identities.forEach(socket::sendMore);
        socket.sendMore(DELIMITER);
        socket.sendMore(signature);
        for (int i = 0; i < parts.length; i++) {
            socket.send(parts[i], i + 1 < parts.length ? ZMQ.SNDMORE : 0);
        }
    }

    private Request decode(List<byte[]> frames) {
        int delimiter = IntStream.range(0, frames.size())
                .filter(i -> Arrays.equals(frames.get(i), DELIMITER))
                .findFirst()
                .orElse(frames.size());
        int first = delimiter + 2;
        if (first + SIGNED_PARTS > frames.size()) {
            throw new JsonParseException("it lacks the delimiter or some parts");
        }
        byte[][] parts = frames.subList(first, first + SIGNED_PARTS).toArray(byte[][]::new);
        byte[] expected = signer.calculateSignature(parts).getBytes(UTF_8);
        if (expected.length > 0 && !java.security.MessageDigest.isEqual(expected, frames.get(delimiter + 1))) {
            throw new JsonParseException("its signature is wrong");
        }
        return new Request(List.copyOf(frames.subList(0, delimiter)), object(parts[0]), object(parts[3]));
    }

    private static JsonObject object(byte[] part) {
        if (JsonParser.parseString(new String(part, UTF_8)) instanceof JsonObject object) {
            return object;
        }
        throw new JsonParseException("a part is not a JSON object");
    }
}
