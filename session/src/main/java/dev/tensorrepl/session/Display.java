package dev.tensorrepl.session;

/**
 * A value that is ready to be shown, as users' code holds it. The released {@code render} returns this type by name;
 * our own code works with {@link dev.tensorrepl.display.Display}.
 */
public final class Display {
    final dev.tensorrepl.display.Display content;

    public Display(dev.tensorrepl.display.Display content) {
        this.content = content;
    }

    @Override
    public String toString() {
        return content.toString();
    }
}
