package dev.tensorrepl.tensor.core;

import dev.tensorrepl.memory.Place;
import org.jspecify.annotations.Nullable;

/**
 * A line of compiled code.
 *
 * @param code its class and method
 * @param caller the line of a cell that led there
 */
public record CodePlace(
        String file, int line, String code, @Nullable Place caller) implements Place {
    @Override
    public String label() {
        return file + ":" + line;
    }

    Place calledFrom(@Nullable Place cell) {
        return cell == null || cell instanceof CodePlace ? this : new CodePlace(file, line, code, cell);
    }
}
