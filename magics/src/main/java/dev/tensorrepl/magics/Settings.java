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
    LIMIT("the most reserved memory, such as 2GiB") {
        @Override
        String get(Session session) {
            return Bytes.format(allocator().limit());
        }

        @Override
        public void set(Session session, String value) {
            allocator().setLimit(Bytes.parse(value));
        }
    },
    CACHE_LIMIT("the most memory in wholly free segments") {
        @Override
        String get(Session session) {
            return Bytes.format(allocator().cacheLimit());
        }

        @Override
        public void set(Session session, String value) {
            allocator().setCacheLimit(Bytes.parse(value));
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
            if (!value.equals("all") && !value.equals("last")) {
                throw new IllegalArgumentException("history is last or all, not '" + value + "'");
            }
            session.setKeepsResults(value.equals("all"));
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

    /** @throws IllegalArgumentException with a message for the user */
    public abstract void set(Session session, String value);

    String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** The default device's. */
    static Allocator allocator() {
        return Backends.of(Backends.defaultDevice()).allocator();
    }
}
