package dev.tensorrepl.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.joining;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tensorrepl.tensor.AbstractOptimizer;
import dev.tensorrepl.tensor.Adam;
import dev.tensorrepl.tensor.AdamW;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Optimizer;
import dev.tensorrepl.tensor.SGD;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.TopK;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Lets the differential test in {@code src/test/python} call the public API. Each line of the input is a JSON request,
 * and gets one line back. It keeps count of the methods that were called, so that the test can find those with no case.
 */
public final class ApiServer {
    private static final List<Class<?>> API = List.of(
            Tensor.class, Tensors.class, SGD.class, Adam.class, AdamW.class, AbstractOptimizer.class, functions());
    private static final List<Executable> MEMBERS = API.stream()
            .<Executable>flatMap(
                    type -> Stream.concat(Stream.of(type.getDeclaredMethods()), Stream.of(type.getConstructors())))
            .filter(member -> Modifier.isPublic(member.getModifiers()))
            .toList();
    private static final int IMPOSSIBLE = 1000;

    private final Gson gson = new GsonBuilder()
            .serializeSpecialFloatingPointValues()
            .serializeNulls()
            .create();
    private final List<Object> objects = new ArrayList<>();
    private final Set<Executable> called = new HashSet<>();

    private ApiServer() {}

    /** Of a module that is compiled after this one. */
    private static Class<?> functions() {
        try {
            return Class.forName("dev.tensorrepl.nn.Functions");
        } catch (ClassNotFoundException e) {
            throw new LinkageError("nn is not on the class path", e);
        }
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        Tensors.setDefaultDevice(Device.of(System.getenv().getOrDefault("DEVICE", "cpu")));
        ApiServer server = new ApiServer();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(server.gson.toJson(
                    server.answer(JsonParser.parseString(line).getAsJsonObject())));
        }
    }

    private Map<String, Object> answer(JsonObject request) throws ReflectiveOperationException {
        String name = request.get("call").getAsString();
        List<JsonElement> arguments = request.getAsJsonArray("args").asList();
        try {
            return Collections.singletonMap(
                    "value",
                    switch (name) {
                        case "$forget" -> {
                            objects.clear();
                            yield null;
                        }
                        case "$uncalled" ->
                            MEMBERS.stream()
                                    .filter(member -> !called.contains(member))
                                    .map(ApiServer::signature)
                                    .toList();
                        case "$floats" ->
                            encode(Tensors.tensor(arguments.stream()
                                    .mapToDouble(JsonElement::getAsDouble)
                                    .toArray()));
                        case "$integers" ->
                            encode(Tensors.tensor(arguments.stream()
                                    .mapToLong(JsonElement::getAsLong)
                                    .toArray()));
                        default -> {
                            Object receiver = request.has("on")
                                    ? objects.get(request.get("on").getAsInt())
                                    : null;
                            Callable<Object> call = () -> call(receiver, name, arguments);
                            yield encode(
                                    request.has("noGrad") ? Tensors.noGrad(() -> unchecked(call)) : unchecked(call));
                        }
                    });
        } catch (Refusal refusal) {
            return Map.of("error", refusal.getCause().toString());
        }
    }

    private static final class Refusal extends RuntimeException {
        private static final long serialVersionUID = 1;

        Refusal(Throwable cause) {
            super(cause);
        }
    }

    private static Object unchecked(Callable<Object> call) {
        try {
            return call.call();
        } catch (InvocationTargetException e) {
            throw new Refusal(e.getCause());
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    private Object call(Object receiver, String name, List<JsonElement> given) throws ReflectiveOperationException {
        Executable chosen = MEMBERS.stream()
                .filter(member -> nameOf(member).equals(name))
                .filter(member -> receiver == null
                        ? member instanceof Constructor<?> || Modifier.isStatic(member.getModifiers())
                        : member.getDeclaringClass().isInstance(receiver))
                .filter(member -> cost(member, given) < IMPOSSIBLE)
                .min(comparingInt(member -> cost(member, given)))
                .orElseThrow(() -> new NoSuchMethodException(name + given));
        List<JsonElement> arguments = packed(chosen, given);
        Object[] values = new Object[arguments.size()];
        Arrays.setAll(values, k -> decode(arguments.get(k), chosen.getParameterTypes()[k]));
        Object result = chosen instanceof Method method
                ? method.invoke(receiver, values)
                : ((Constructor<?>) chosen).newInstance(values);
        called.add(chosen);
        return result;
    }

    private static int cost(Executable member, List<JsonElement> given) {
        List<JsonElement> arguments = packed(member, given);
        if (arguments.size() != member.getParameterCount()) {
            return IMPOSSIBLE;
        }
        return IntStream.range(0, arguments.size())
                        .map(k -> cost(arguments.get(k), member.getParameterTypes()[k]))
                        .sum()
                + (member.isVarArgs() ? 1 : 0);
    }

    private static int cost(JsonElement argument, Class<?> type) {
        if (argument instanceof JsonArray array) {
            return type == List.class
                    ? 0
                    : !type.isArray()
                            ? IMPOSSIBLE
                            : array.asList().stream()
                                    .mapToInt(element -> cost(element, type.componentType()))
                                    .sum();
        }
        String kind = argument.getAsJsonObject().keySet().iterator().next();
        List<Class<?>> accepted = switch (kind) {
            case "integer" -> List.of(long.class, int.class, Number.class, double.class);
            case "float" -> List.of(double.class, Number.class);
            case "boolean" -> List.of(boolean.class);
            case "text" -> List.of(String.class, DType.class);
            default -> List.of(Tensor.class);
        };
        boolean misread = kind.equals("text")
                && (type == DType.class)
                        != Stream.of(DType.values())
                                .anyMatch(dtype ->
                                        dtype.name().equals(valueOf(argument).getAsString()));
        return accepted.contains(type) && !misread ? accepted.indexOf(type) : IMPOSSIBLE;
    }

    private static List<JsonElement> packed(Executable member, List<JsonElement> given) {
        int fixed = member.getParameterCount() - 1;
        if (!member.isVarArgs() || given.size() < fixed) {
            return given;
        }
        JsonArray rest = new JsonArray();
        given.subList(fixed, given.size()).forEach(rest::add);
        return Stream.concat(given.stream().limit(fixed), Stream.of(rest)).toList();
    }

    private Object decode(JsonElement argument, Class<?> type) {
        if (argument instanceof JsonArray array) {
            if (type == List.class) {
                return array.asList().stream()
                        .map(element -> decode(element, Tensor.class))
                        .toList();
            }
            Object values = Array.newInstance(type.componentType(), array.size());
            IntStream.range(0, array.size())
                    .forEach(k -> Array.set(values, k, decode(array.get(k), type.componentType())));
            return values;
        }
        JsonElement value = valueOf(argument);
        if (type == Tensor.class) {
            return value.isJsonNull() ? null : objects.get(value.getAsInt());
        } else if (type == Number.class) {
            return decode(argument, argument.getAsJsonObject().has("float") ? double.class : long.class);
        }
        return gson.fromJson(value, type);
    }

    private Object encode(Object result) {
        return switch (result) {
            case Tensor _, Optimizer _ -> {
                objects.add(result);
                yield Map.of("object", objects.size() - 1);
            }
            case TopK(var values, var indices) -> encode(List.of(values, indices));
            case List<?> list -> list.stream().map(this::encode).toList();
            case null, default -> result;
        };
    }

    private static JsonElement valueOf(JsonElement argument) {
        return argument.getAsJsonObject().asMap().values().iterator().next();
    }

    private static String nameOf(Executable member) {
        return member instanceof Method
                ? member.getName()
                : member.getDeclaringClass().getSimpleName();
    }

    private static String signature(Executable member) {
        return Stream.of(member.getParameterTypes())
                .map(Class::getSimpleName)
                .collect(joining(", ", nameOf(member) + "(", ")"));
    }
}
