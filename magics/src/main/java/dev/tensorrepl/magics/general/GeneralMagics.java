package dev.tensorrepl.magics.general;

import dev.tensorrepl.session.Session;
import java.util.stream.Stream;

/** Gives a session the magics of this package. */
public final class GeneralMagics {
    private GeneralMagics() {}

    public static void addTo(Session session) {
        Stream.of(
                        new Config(),
                        new Devices(),
                        new Time("%time"),
                        new Time("%%time"),
                        new Timeit("%timeit"),
                        new Timeit("%%timeit"),
                        new Load("%load"),
                        new Help("%help"),
                        new Help("/help"),
                        new Load("/open"))
                .forEach(session::add);
    }
}
