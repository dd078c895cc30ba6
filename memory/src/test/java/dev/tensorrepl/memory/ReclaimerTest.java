package dev.tensorrepl.memory;

import static dev.tensorrepl.common.Bytes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tensorrepl.memory.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class ReclaimerTest {
    @Test
    void withNoReclaimerOnlyClosingMakesRoom() {
        Allocator allocator = allocator(Reclaimer.NONE);
        Buffer first = allocator.allocate(60 * MIB);
        assertThatThrownBy(() -> allocator.allocate(60 * MIB)).isInstanceOf(OutOfDeviceMemoryException.class);
        first.close();
        allocator.allocate(60 * MIB).close();
        assertThat(allocator.peak(Stat.RESERVED_BYTES)).isEqualTo(60 * MIB);
    }

    @Test
    void theReclaimerIsAskedBeforeARequestFails() {
        List<Buffer> held = new ArrayList<>();
        Allocator allocator = allocator(new Reclaimer() {
            @Override
            public boolean searchAll(long allocated, long request, Urgency urgency, BooleanSupplier mostlyRecent) {
                if (urgency == Urgency.NOW) {
                    held.forEach(Buffer::close);
                }
                return urgency == Urgency.NOW;
            }
        });
        held.add(allocator.allocate(60 * MIB));
        allocator.allocate(60 * MIB).close();
        assertThat(held).allMatch(Buffer::isClosed);
    }

    private static Allocator allocator(Reclaimer reclaimer) {
        return new Allocator("fake", new FakeSource(100 * MIB), Policy.named("default", 4096), reclaimer, 100 * MIB);
    }
}
