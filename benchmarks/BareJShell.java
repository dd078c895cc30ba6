import jdk.jshell.JShell;

/** Evaluates each line of stdin in a plain in-process JShell, and answers with the nanoseconds that took. */
public class BareJShell {
    public static void main(String[] arguments) {
        try (JShell shell = JShell.builder().executionEngine("local").build()) {
            for (String line = IO.readln(); line != null; line = IO.readln()) {
                long start = System.nanoTime();
                shell.eval(line);
                IO.println(System.nanoTime() - start);
            }
        }
    }
}
