package dev.tensorrepl.magics;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Policy;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.backend.Backends;
import dev.tensorrepl.tensor.cpu.Workers;
import java.util.Locale;

/** What {@code %config} and the command line can set. */
public enum Settings {
    LIMIT("the most reserved memory, such as 2GiB, or default") {
        @Override
        String get(Session session) {
            return Bytes.format(allocator().limit());
        }

        @Override
        public void set(Session session, String value) {
            allocator().setLimit(value.equals("default") ? allocator().defaultLimit() : Bytes.parse(value));
        }
    },
    CACHE_LIMIT("the most memory in wholly free segments, unlimited, or default") {
        @Override
        String get(Session session) {
            long limit = allocator().cacheLimit();
            return limit == Policy.UNLIMITED ? "unlimited" : Bytes.format(limit);
        }

        @Override
        public void set(Session session, String value) {
            if (value.equals("default")) {
                allocator().resetCacheLimit();
            } else {
                allocator().setCacheLimit(value.equals("unlimited") ? Policy.UNLIMITED : Bytes.parse(value));
            }
        }
    },
    ALLOCATOR(String.join(", ", Policy.NAMES) + "; set it while nothing is allocated") {
        @Override
        String get(Session session) {
            return allocator().policy().name();
        }

        @Override
        public void set(Session session, String value) {
            Policy policy = Policy.named(value, allocator().source().pageSize());
            session.releaseResults();
            Backends.of(Backends.defaultDevice()).trim();
            allocator().setPolicy(policy);
        }
    },
    HISTORY("last releases each result after the next Java cell; all keeps them") {
        @Override
        String get(Session session) {
            return session.keepsResults() ? "all" : "last";
        }

        @Override
        public void set(Session session, String value) {
            session.setKeepsResults(isFirst(value, "all", "last"));
        }
    },
    TRACE("on records events and where buffers are made; off does not") {
        @Override
        String get(Session session) {
            return allocator().isTracing() ? "on" : "off";
        }

        @Override
        public void set(Session session, String value) {
            allocator().setTracing(isFirst(value, "on", "off"));
        }
    },
    THREADS("how many threads an op on the CPU may use") {
        @Override
        String get(Session session) {
            return String.valueOf(Workers.threads());
        }

        @Override
        public void set(Session session, String value) {
            Workers.setThreads(Options.count("threads", value));
        }
    };

    final String meaning;

    Settings(String meaning) {
        this.meaning = meaning;
    }

    abstract String get(Session session);

    /** Throws an {@link IllegalArgumentException} with a message for the user if the value is wrong. */
    public abstract void set(Session session, String value);

    boolean isFirst(String value, String first, String second) {
        if (!value.equals(first) && !value.equals(second)) {
            throw new IllegalArgumentException(key() + " is " + first + " or " + second + ", not '" + value + "'");
        }
        return value.equals(first);
    }

    String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** The default device's. */
    static Allocator allocator() {
        return Backends.of(Backends.defaultDevice()).allocator();
    }
}
