package dev.rdmaspring.messaging.internal;

import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** Words the exceptions of codecs and converters, whose causes may form a cycle. */
public final class ConversionFailures {
    private static final int MAX_CAUSES = 64;
    private static final int LONGEST_EXPLANATION = 700;

    /** Code that quotes only the value and its type when it refuses one. */
    private static final Pattern PARSERS = Pattern.compile(String.join(
            "|",
            "tools\\.jackson\\..*",
            "org\\.springframework\\.(core\\.convert|format|util)\\..*",
            "dev\\.rdmaspring\\.messaging\\.(internal\\..*|ConverterCodec|JacksonPayloadCodec|NoCodec)",
            "java\\.(time|math|nio\\.charset)\\..*",
            "java\\.(lang\\.(Enum|NumberFormatException|Byte|Short|Integer|Long)|util\\.(UUID|Date)|text\\.DateFormat)",
            "jdk\\.internal\\.math\\..*"));

    private ConversionFailures() {}

    /** An exception and its root cause, in a line. */
    public static String explain(Throwable failure) {
        Throwable root = causes(failure).reduce(failure, (outer, inner) -> inner);
        return root == failure ? brief(failure) : brief(failure) + "; caused by " + brief(root);
    }

    /** Whether it says only what is wrong with a value, so that its sender may read it. An application's own may hold secrets. */
    public static boolean isAboutTheValue(Throwable failure) {
        return causes(failure)
                .map(Throwable::getStackTrace)
                .allMatch(frames -> frames.length > 0
                        && PARSERS.matcher(frames[0].getClassName()).matches());
    }

    private static Stream<Throwable> causes(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSES);
    }

    // Jackson's messages list the whole path to the fault, which may have hundreds of steps.
    private static String brief(Throwable failure) {
        return StringUtils.truncate(failure.toString(), LONGEST_EXPLANATION);
    }
}
