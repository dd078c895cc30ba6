package dev.tensorrepl.magics.general;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.memory.policy.Policy;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.core.Backends;
import dev.tensorrepl.tensor.cpu.loop.Workers;
import java.util.Locale;

/** What {@code %config} and the command line can set. */
public enum Settings {
    LIMIT("the most reserved memory, such as 2GiB, or default") {
        @Override
        String get(Session session, Backend backend) {
            return Bytes.format(backend.allocator().limit());
        }

        @Override
        void set(Session session, Backend backend, String value) {
            backend.allocator()
                    .setLimit(value.equals("default") ? backend.allocator().defaultLimit() : Bytes.parse(value));
        }
    },
    CACHE_LIMIT("the most memory in wholly free segments, unlimited, or default") {
        @Override
        String get(Session session, Backend backend) {
            long limit = backend.allocator().cacheLimit();
            return limit == Policy.UNLIMITED ? "unlimited" : Bytes.format(limit);
        }

        @Override
        void set(Session session, Backend backend, String value) {
            if (value.equals("default")) {
                backend.allocator().resetCacheLimit();
            } else {
                backend.allocator().setCacheLimit(value.equals("unlimited") ? Policy.UNLIMITED : Bytes.parse(value));
            }
        }
    },
    ALLOCATOR(String.join(", ", Policy.NAMES) + "; set it while nothing is allocated") {
        @Override
        String get(Session session, Backend backend) {
            return backend.allocator().policy().name();
        }

        @Override
        void set(Session session, Backend backend, String value) {
            Policy policy = Policy.named(value, backend.allocator().source().pageSize());
            session.releaseResults();
            backend.trim();
            backend.allocator().setPolicy(policy);
        }
    },
    HISTORY("last releases each result after the next Java cell; all keeps them") {
        @Override
        String get(Session session, Backend backend) {
            return session.keepsResults() ? "all" : "last";
        }

        @Override
        void set(Session session, Backend backend, String value) {
            session.setKeepsResults(isFirst(value, "all", "last"));
        }
    },
    TRACE("on records events and where buffers are made; off does not") {
        @Override
        String get(Session session, Backend backend) {
            return backend.allocator().isTracing() ? "on" : "off";
        }

        @Override
        void set(Session session, Backend backend, String value) {
            backend.allocator().setTracing(isFirst(value, "on", "off"));
        }
    },
    THREADS("how many threads an op on the CPU may use") {
        @Override
        String get(Session session, Backend backend) {
            return String.valueOf(Workers.threads());
        }

        @Override
        void set(Session session, Backend backend, String value) {
            Workers.setThreads(Options.count("threads", value));
        }
    };

    final String meaning;

    Settings(String meaning) {
        this.meaning = meaning;
    }

    abstract String get(Session session, Backend backend);

    abstract void set(Session session, Backend backend, String value);

    /**
     * Changes a setting of the default device. Throws an {@link IllegalArgumentException} with a message for the user if
     * the value is wrong.
     */
    public void set(Session session, String value) {
        set(session, Backends.defaultDevice(), value);
    }

    boolean isFirst(String value, String first, String second) {
        if (!value.equals(first) && !value.equals(second)) {
            throw new IllegalArgumentException(key() + " is " + first + " or " + second + ", not '" + value + "'");
        }
        return value.equals(first);
    }

    String key() {
        return name().toLowerCase(Locale.ROOT);
    }
}
