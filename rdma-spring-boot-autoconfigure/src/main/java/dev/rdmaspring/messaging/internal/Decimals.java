package dev.rdmaspring.messaging.internal;

import java.math.BigDecimal;

/** Tells whether a binary floating-point number keeps every digit of the decimal that it was parsed from. */
public final class Decimals {
    private Decimals() {}

    /** Whether the {@code float} keeps every digit of the text. */
    public static boolean fitsFloat(String text, float parsed) {
        return text.equals(Float.toString(parsed)) || fits(text.strip(), parsed);
    }

    /** Whether the {@code double} keeps every digit of the text. */
    public static boolean fitsDouble(String text, double parsed) {
        return text.equals(Double.toString(parsed)) || fits(text.strip(), parsed);
    }

    /** What to say when it does not. */
    public static String refusal(String text, Class<?> type) {
        return "A %s cannot hold %s. Take a wider type, or send a value that fits.".formatted(type.getName(), text);
    }

    private static boolean fits(String text, double parsed) {
        if (!Double.isFinite(parsed)) {
            return text.chars().noneMatch(Character::isDigit);
        }
        BigDecimal sent;
        try {
            sent = new BigDecimal(text);
        } catch (NumberFormatException e) {
            return false;
        }
        // Checked first, because subtracting 1e-999999999 would take all of the heap.
        if (parsed == 0) {
            return sent.signum() == 0;
        }
        BigDecimal error = new BigDecimal(parsed).subtract(sent).abs();
        boolean whole = text.chars().noneMatch(c -> c == '.' || c == 'e' || c == 'E');
        // Writers differ in how they round a double's last digit, so less than one unit of it is no loss.
        return whole
                ? error.signum() == 0
                : error.compareTo(sent.stripTrailingZeros().ulp()) < 0;
    }
}
