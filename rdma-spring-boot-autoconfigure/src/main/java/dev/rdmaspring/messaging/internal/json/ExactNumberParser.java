package dev.rdmaspring.messaging.internal.json;

import dev.rdmaspring.messaging.internal.Decimals;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.exc.InputCoercionException;
import tools.jackson.core.util.JsonParserDelegate;

/** Refuses a number that its type cannot hold, for the deserializers of arrays and trees, which read many at once. */
final class ExactNumberParser extends JsonParserDelegate {
    // Any decimal of this many characters survives, as long as it is in the normal range.
    private static final int SAFE_FLOAT_LENGTH = 7;
    private static final int SAFE_DOUBLE_LENGTH = 15;
    private static final int TOO_SHORT_TO_UNDERFLOW = 4;

    ExactNumberParser(JsonParser parser) {
        super(parser);
    }

    @Override
    public byte getByteValue() {
        byte value = delegate.getByteValue();
        checkByte(delegate, value);
        return value;
    }

    @Override
    public float getFloatValue() {
        float value = delegate.getFloatValue();
        checkFloat(delegate, value);
        return value;
    }

    @Override
    public double getDoubleValue() {
        double value = delegate.getDoubleValue();
        checkDouble(delegate, value);
        return value;
    }

    @Override
    public NumberTypeFP getNumberTypeFP() {
        NumberTypeFP type = delegate.getNumberTypeFP();
        return delegate.hasToken(JsonToken.VALUE_NUMBER_FLOAT) && !fitsDouble(delegate, delegate.getDoubleValue())
                ? NumberTypeFP.BIG_DECIMAL
                : type;
    }

    /** Jackson takes 128 to 255 as unsigned. */
    static void checkByte(JsonParser parser, byte value) {
        if (value < 0 && !parser.getString().strip().startsWith("-")) {
            throw refusal(parser, byte.class);
        }
    }

    static void checkFloat(JsonParser parser, float value) {
        boolean normal = Float.isFinite(value) && Math.abs(value) >= Float.MIN_NORMAL;
        if (parser.getStringLength() > (normal ? SAFE_FLOAT_LENGTH : TOO_SHORT_TO_UNDERFLOW)
                || Float.isInfinite(value)) {
            if (!Decimals.fitsFloat(parser.getString(), value)) {
                throw refusal(parser, float.class);
            }
        }
    }

    static void checkDouble(JsonParser parser, double value) {
        if (!fitsDouble(parser, value)) {
            throw refusal(parser, double.class);
        }
    }

    static boolean fitsDouble(JsonParser parser, double value) {
        boolean normal = Double.isFinite(value) && Math.abs(value) >= Double.MIN_NORMAL;
        return parser.getStringLength() <= (normal ? SAFE_DOUBLE_LENGTH : TOO_SHORT_TO_UNDERFLOW)
                || Decimals.fitsDouble(parser.getString(), value);
    }

    private static InputCoercionException refusal(JsonParser parser, Class<?> type) {
        return new InputCoercionException(
                parser, Decimals.refusal(parser.getString(), type), parser.currentToken(), type);
    }
}
