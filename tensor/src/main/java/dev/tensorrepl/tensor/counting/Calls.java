package dev.tensorrepl.tensor.counting;

import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells woven code whether the method that it is about to call counts too. That is known only at run time, since the
 * receiver may be of a class that was not woven. When in doubt, the answer is {@link #PLAIN}.
 *
 * <p>A signature is a method's name and descriptor.
 */
public final class Calls {
    /** Arguments escape, and so does the result. */
    public static final int PLAIN = 0;
    /** The method counts whatever it does with its arguments. */
    public static final int LENDS = 1;
    /** The method also gives a count of its result to a caller that expects one. */
    public static final int HANDS_OVER = 2;

    /** Lambdas' classes are in {@link #KNOWN} alone. */
    private static final Map<ClassLoader, Woven> WOVEN = new WeakHashMap<>();

    private static final ClassValue<Known> KNOWN = new ClassValue<>() {
        @Override
        protected Known computeValue(Class<?> type) {
            synchronized (WOVEN) {
                Woven woven = WOVEN.get(type.getClassLoader());
                return new Known(woven == null ? null : woven.byClass.get(type.getName()));
            }
        }
    };

    /** One loader's modes, by signature. Equal tables are shared, since nearly every cell's class has the same one. */
    private static final class Woven {
        final Map<String, Map<String, Integer>> byClass = new HashMap<>();
        final Map<Map<String, Integer>, Map<String, Integer>> distinct = new HashMap<>();
    }

    private static final class Known {
        /** Null for a class that was not woven. */
        volatile @Nullable Map<String, Integer> declared;

        Known(@Nullable Map<String, Integer> declared) {
            this.declared = declared;
        }
    }

    private Calls() {}

    /** Notes the mode of every method that is not abstract, of a class that is about to be defined. A redefinition cannot change those. */
    public static void declare(ClassLoader loader, String className, Map<String, Integer> modes) {
        synchronized (WOVEN) {
            Woven woven = WOVEN.computeIfAbsent(loader, _ -> new Woven());
            woven.byClass.computeIfAbsent(
                    className, _ -> woven.distinct.computeIfAbsent(Map.copyOf(modes), same -> same));
        }
    }

    public static boolean isDeclared(ClassLoader loader, String className) {
        synchronized (WOVEN) {
            Woven woven = WOVEN.get(loader);
            return woven != null && woven.byClass.containsKey(className);
        }
    }

    /** Returns the mode of a call that goes to a class's own method, or to one that it inherits. */
    public static int modeOf(Class<?> owner, String signature) {
        for (Class<?> type = owner; type != null; type = type.getSuperclass()) {
            Map<String, Integer> declared = KNOWN.get(type).declared;
            Integer mode = declared == null ? Integer.valueOf(PLAIN) : declared.get(signature);
            if (mode != null) {
                return mode;
            }
        }
        return PLAIN;
    }

    /** Returns the mode of a virtual call. The owner's own method may be private, and then it is the one that runs. */
    public static int modeOf(@Nullable Object receiver, Class<?> owner, String signature) {
        Map<String, Integer> declared = KNOWN.get(owner).declared;
        if (receiver == null || (declared == null && !(owner.isInterface() && owner.getClassLoader() == null))) {
            return PLAIN;
        }
        int own = declared == null ? HANDS_OVER : declared.getOrDefault(signature, HANDS_OVER);
        return Math.min(own, modeOf(receiver.getClass(), signature));
    }

    /**
     * Notes the mode of the method to which a new lambda's one signature leads. Method references of one class may be
     * bound to different receivers, and the weakest mode then serves for all.
     */
    public static void lambda(Object lambda, String signature, int mode) {
        Known known = KNOWN.get(lambda.getClass());
        if (isWeaker(mode, known.declared, signature)) {
            synchronized (known) {
                if (isWeaker(mode, known.declared, signature)) {
                    known.declared = Map.of(signature, mode);
                }
            }
        }
    }

    private static boolean isWeaker(int mode, @Nullable Map<String, Integer> declared, String signature) {
        return declared == null || mode < declared.getOrDefault(signature, PLAIN);
    }

    /** Declares that a lambda of the library has an op as its {@code apply}. */
    public static <T> T op(T lambda) {
        for (Method method : lambda.getClass().getDeclaredMethods()) {
            lambda(lambda, signature(method), HANDS_OVER);
        }
        return lambda;
    }

    public static String signature(Method method) {
        MethodType type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
        return method.getName() + type.descriptorString();
    }

    public static boolean lends(int mode) {
        return mode != PLAIN;
    }

    public static boolean handsOver(int mode) {
        return mode == HANDS_OVER;
    }
}
