package dev.tensorrepl.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.memory.context.EventClock;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class EventClockTest {
    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void inAFloodTimeNeitherGoesBackNorRunsAheadNorStops() {
        EventClock clock = new EventClock();
        long last = clock.exact();
        Set<Long> seen = new HashSet<>();
        for (int repeats = 0; repeats < 100_000 || seen.size() < 3; ) {
            long now = clock.recent();
            if (now < last) {
                throw new AssertionError("went back");
            }
            if (now == last && ++repeats > 100_000) {
                seen.add(now);
            }
            last = now;
        }
        assertThat(last).isLessThanOrEqualTo(System.nanoTime());
    }
}
