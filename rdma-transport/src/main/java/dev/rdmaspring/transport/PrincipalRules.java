package dev.rdmaspring.transport;

import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/** What the {@code allowed-principals} of topics and regions must respect. */
final class PrincipalRules {
    /** What is left over when a subject is cut at its commas. */
    private static final Pattern FRAGMENT = Pattern.compile("(O|OU|C|L|ST|DC)=(\\\\.|[^,+])*");

    private static final Pattern SUBJECT = Pattern.compile("[\\w.]+ *=.*");
    private static final Pattern SEVERAL = Pattern.compile(".*(\\s|,[a-zA-Z][\\w+.-]*:).*|[^:]*,.*");

    private PrincipalRules() {}

    /** The names as a peer's principal spells them. */
    static @Nullable Set<String> canonical(String key, @Nullable Set<String> names) {
        if (names == null) {
            return null;
        }
        if (names.isEmpty() || names.stream().anyMatch(String::isBlank)) {
            throw Checks.bad(
                    key,
                    "allowed-principals is empty or has an empty entry, as when a variable is not set.",
                    "List the principals, or leave the setting out to allow every peer.");
        }
        Set<String> canonical =
                names.stream().map(name -> canonical(key, name.strip())).collect(Collectors.toUnmodifiableSet());
        for (String name : canonical) {
            if (canonical.size() > 1 && FRAGMENT.matcher(name).matches()) {
                throw Checks.bad(
                        key,
                        "The principal '%s' looks like part of a subject that was split at its commas.".formatted(name),
                        "Put each whole subject in quotes, like \"CN=orders,O=Acme\".");
            }
        }
        return canonical;
    }

    private static String canonical(String key, String name) {
        if (name.contains("${")) {
            throw Checks.bad(
                    key,
                    "The principal '%s' has a placeholder that does not resolve.".formatted(name),
                    "Set the variable or property that the placeholder names.");
        }
        if (!SUBJECT.matcher(name).matches()) {
            if (SEVERAL.matcher(name).matches()) {
                throw notOneName(key, name);
            }
            return name;
        }
        try {
            return new X500Principal(name).getName();
        } catch (IllegalArgumentException e) {
            throw notOneName(key, name);
        }
    }

    private static RdmaException notOneName(String key, String name) {
        return Checks.bad(
                key,
                "The principal '%s' is not one URI, subject or DNS name.".formatted(name),
                "Write a list with one name in each entry. A value is never split at its commas.");
    }

    static void check(EndpointSettings settings) {
        for (TopicSettings topic : settings.topics()) {
            if (topic.allowedPrincipals() != null) {
                checkPeersHavePrincipals(settings, "topics", "The topic entry '%s'".formatted(topic.pattern()));
            }
        }
        for (RegionSettings region : settings.regions()) {
            if (region.allowedPrincipals() != null) {
                checkPeersHavePrincipals(
                        settings,
                        "regions." + region.name() + ".allowed-principals",
                        "The region '%s'".formatted(region.name()));
            }
        }
    }

    private static void checkPeersHavePrincipals(EndpointSettings settings, String key, String subject) {
        SslSettings ssl = settings.ssl();
        if (ssl == null) {
            throw Checks.bad(
                    key,
                    subject + " has allowed-principals, and without TLS no peer has a principal.",
                    "Set ssl.bundle, or remove allowed-principals.");
        }
        boolean dials = !settings.connect().isEmpty() || settings.peerSource() != null;
        if (!dials && ssl.clientAuth() == SslSettings.ClientAuth.NONE) {
            throw Checks.bad(
                    key,
                    subject + " has allowed-principals, and with client-auth none no client has a principal.",
                    "Give the bundle a truststore and set ssl.client-auth to need, or remove allowed-principals.");
        }
    }
}
