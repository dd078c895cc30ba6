package dev.tensorrepl.common;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes as people read and type them. */
public final class Bytes {
    public static final long KIB = 1L << 10;
    public static final long MIB = 1L << 20;
    public static final long GIB = 1L << 30;

    private static final List<String> UNITS = List.of("KiB", "MiB", "GiB", "TiB", "PiB", "EiB");
    private static final Pattern SIZE =
            Pattern.compile("(\\d[\\d_]*(?:\\.\\d+)?) *(?:([kmgt])(ib?|b)?|b)?", Pattern.CASE_INSENSITIVE);

    private Bytes() {}

    /** Returns a size such as {@code 16 B}, {@code 381.5 MiB} or {@code 1.12 GiB}. */
    public static String format(long bytes) {
        if (bytes > -KIB && bytes < KIB) {
            return bytes + " B";
        }
        int unit = 0;
        double value = (double) bytes / KIB;
        for (; Math.abs(value) >= 1023.95; unit++) {
            value /= 1024;
        }
        return String.format(Locale.ROOT, unit < 2 ? "%.1f %s" : "%.2f %s", value, UNITS.get(unit));
    }

    /** Formats a size with its sign. */
    public static String formatChange(long bytes) {
        return (bytes < 0 ? "" : "+") + format(bytes);
    }

    /** Formats a size with four significant digits, in binary KB or MB. */
    public static String formatLikeArrayFire(long bytes) {
        boolean large = bytes >= MIB;
        BigDecimal value = new BigDecimal(bytes).divide(new BigDecimal(large ? MIB : KIB));
        // From 10,000 MB on, rounding to four digits would only hide some.
        MathContext digits = new MathContext(Math.max(4, value.precision() - value.scale()), RoundingMode.HALF_EVEN);
        return value.round(digits).stripTrailingZeros().toPlainString() + (large ? " MB" : " KB");
    }

    /** An address, such as {@code 0x7f4c9cb90000}. */
    public static String pointer(long address) {
        return "0x" + Long.toHexString(address);
    }

    /** Reads {@code 4096}, {@code 512MiB} or {@code 1.5G}. As on a disk's label, kB, MB and GB are powers of 1000. */
    public static long parse(String text) {
        Matcher size = SIZE.matcher(text.strip());
        if (!size.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a size; write one like 512MiB or 2GiB");
        }
        int power = size.group(2) == null ? 0 : "kmgt".indexOf(size.group(2).toLowerCase(Locale.ROOT)) + 1;
        BigDecimal unit = BigDecimal.valueOf("b".equalsIgnoreCase(size.group(3)) ? 1000 : 1024);
        BigInteger bytes = new BigDecimal(size.group(1).replace("_", ""))
                .multiply(unit.pow(power))
                .toBigInteger();
        if (bytes.bitLength() > 63) {
            throw new IllegalArgumentException("'" + text + "' is too large for a size");
        }
        return bytes.longValue();
    }

    public static long roundUp(long bytes, long step) {
        // A division would be a tenth of a cached allocation.
        return Long.bitCount(step) == 1 ? (bytes + step - 1) & -step : Math.ceilDiv(bytes, step) * step;
    }
}
