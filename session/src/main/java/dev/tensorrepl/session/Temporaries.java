package dev.tensorrepl.session;

import java.lang.classfile.instruction.InvokeInstruction;
import java.util.function.Predicate;

/**
 * What is known about a library whose results are worth releasing the moment that a cell's code is done with them.
 *
 * @param isNew whether a call returns an object that nothing else refers to
 * @param borrows whether a call keeps no reference to its receiver and arguments, other than by returning one
 * @param releaser has {@code public static void release(Object result, Object temporary)}, which is called after the
 *     borrowing call, with its result or else null
 */
public record Temporaries(
        Predicate<InvokeInstruction> isNew, Predicate<InvokeInstruction> borrows, Class<?> releaser) {}
