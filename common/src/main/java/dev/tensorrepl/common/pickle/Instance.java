package dev.tensorrepl.common.pickle;

import java.util.ArrayList;
import java.util.List;

/** What a pickle says about one Python object, which is never made. It may contain itself. */
public final class Instance {
    /** The class or function that would make it, usually as {@link Builder#global} has returned it. */
    public final Object function;

    public final List<?> arguments;

    /** What is added to it as to a list or a set. */
    public final List<Object> items = new ArrayList<>();

    /** What is put into it as into a dict. Keys and values come in turn. */
    public final List<Object> entries = new ArrayList<>();

    /** Its attributes, or whatever its {@code __setstate__} takes. */
    public Object state = Builder.Special.NONE;

    Instance(Object function, List<?> arguments) {
        this.function = function;
        this.arguments = arguments;
    }
}
