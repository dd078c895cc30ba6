package dev.tensorrepl.session.runtime;

import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Links the lambdas of cells as the JDK does, and notes how, so that one can be made again for an edited class. */
public final class RecordingLambdaMetafactory {
    private static final ClassValue<AtomicReference<@Nullable Site>> SITES = new ClassValue<>() {
        @Override
        protected AtomicReference<@Nullable Site> computeValue(Class<?> type) {
            return new AtomicReference<>();
        }
    };

    /** The arguments of {@link LambdaMetafactory#altMetafactory}. */
    public record Site(MethodHandles.Lookup caller, String name, MethodType factory, List<Object> arguments) {
        /** The class of the lambdas that such a site makes. */
        public Class<?> link() throws Throwable {
            return record(LambdaMetafactory.altMetafactory(caller, name, factory, arguments.toArray()));
        }

        /** Only an instance tells the class. Its constructor just stores what it is given. */
        private Class<?> record(java.lang.invoke.CallSite linked) throws Throwable {
            Object[] blanks = factory.parameterList().stream()
                    .map(type -> Array.get(Array.newInstance(type, 1), 0))
                    .toArray();
            Class<?> type = linked.getTarget().invokeWithArguments(blanks).getClass();
            SITES.get(type).set(this);
            return type;
        }
    }

    private RecordingLambdaMetafactory() {}

    public static java.lang.invoke.CallSite metafactory(
            MethodHandles.Lookup caller,
            String name,
            MethodType factory,
            MethodType erased,
            MethodHandle body,
            MethodType actual)
            throws Throwable {
        return altMetafactory(caller, name, factory, erased, body, actual, 0);
    }

    public static java.lang.invoke.CallSite altMetafactory(
            MethodHandles.Lookup caller, String name, MethodType factory, Object... arguments) throws Throwable {
        var linked = LambdaMetafactory.altMetafactory(caller, name, factory, arguments);
        new Site(caller, name, factory, List.of(arguments)).record(linked);
        return linked;
    }

    /** Returns null for a class that is no lambda of a cell. */
    public static @Nullable Site siteOf(Class<?> type) {
        return type.isHidden() ? SITES.get(type).get() : null;
    }
}
