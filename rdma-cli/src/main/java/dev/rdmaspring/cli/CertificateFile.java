package dev.rdmaspring.cli;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.UnrecoverableKeyException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.pem.PemContent;

/** A file that an option names. PEM goes through Spring Boot's parser, so a file that works here works in an SSL bundle. */
record CertificateFile(String option, Path path) {
    private static final int MAX_BYTES = 4 << 20;

    static RdmaException invalid(String description, String remedy) {
        return new RdmaException(new RdmaFailure(Stage.CONFIGURE, Cause.BAD_SETTING, description, remedy));
    }

    List<X509Certificate> certificates() {
        String text = pem();
        if (!text.contains("CERTIFICATE-----")) {
            if (text.contains("PRIVATE KEY-----")) {
                throw fault(
                        "holds a private key and no certificate",
                        "Check that the files are not swapped: the key belongs to --key.");
            }
            throw text.contains("CERTIFICATE REQUEST-----")
                    ? fault("holds a signing request", "Give the certificate that the authority issued for it.")
                    : fault("holds no certificate", "Give a file with a BEGIN CERTIFICATE line.");
        }
        try {
            return Objects.requireNonNull(PemContent.of(text)).getCertificates();
        } catch (IllegalStateException | IllegalArgumentException e) {
            throw damaged("certificate", e);
        }
    }

    PrivateKey privateKey(@Nullable String password) {
        String text = pem();
        if (text.contains("Proc-Type: 4,ENCRYPTED")) {
            throw fault(
                    "holds a key in OpenSSL's old encrypted form",
                    "Convert it to PKCS8: openssl pkcs8 -topk8 -in %s -out new.key".formatted(path));
        }
        if (text.contains("OPENSSH PRIVATE KEY-----")) {
            throw fault("holds an SSH key", "Give the key that the certificate was issued for.");
        }
        if (!text.contains("PRIVATE KEY-----")) {
            throw fault("holds no private key", "Give --key the file that has a BEGIN PRIVATE KEY line, or the like.");
        }
        boolean encrypted = text.contains("ENCRYPTED PRIVATE KEY-----");
        if (encrypted && password == null) {
            throw fault("holds an encrypted key", "Put its password in a file, and name that with --password-file.");
        }
        try {
            return Objects.requireNonNull(
                    Objects.requireNonNull(PemContent.of(text)).getPrivateKey(password));
        } catch (IllegalStateException | IllegalArgumentException e) {
            throw encrypted
                    ? fault(
                            "cannot be decrypted",
                            "Check the first line of --password-file. If it is right, encrypt the key again with openssl pkcs8 -topk8 -v2 aes256.")
                    : damaged("key", e);
        }
    }

    /** The only key of a store, with its chain. */
    Identity keyStoreEntry(@Nullable String password) {
        char[] secret = Objects.requireNonNullElse(password, "").toCharArray();
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(new ByteArrayInputStream(bytes()), secret);
            List<String> keys = new ArrayList<>();
            for (String alias : Collections.list(store.aliases())) {
                if (store.entryInstanceOf(alias, KeyStore.PrivateKeyEntry.class)) {
                    keys.add(alias);
                }
            }
            if (keys.size() != 1) {
                throw fault(
                        "holds %d private keys".formatted(keys.size()),
                        "Give a store with exactly one. keytool -importkeystore -srcalias copies one to a new store.");
            }
            return Identity.checked(
                    Arrays.stream(store.getCertificateChain(keys.get(0)))
                            .map(X509Certificate.class::cast)
                            .toList(),
                    (PrivateKey) store.getKey(keys.get(0), secret));
        } catch (IOException | GeneralSecurityException e) {
            if (e instanceof UnrecoverableKeyException || e.getCause() instanceof UnrecoverableKeyException) {
                throw fault(
                        password == null ? "needs a password" : "has another password",
                        "Put its password on the first line of a file, and name that with --password-file.");
            }
            throw fault("is not a PKCS12 store", "Give a .p12 or .pfx file. PEM files belong to --cert and --key.");
        }
    }

    private String pem() {
        String text = new String(bytes(), StandardCharsets.ISO_8859_1);
        if (text.isBlank()) {
            throw fault("is empty", "Copy or export it again.");
        }
        if (text.contains("-----BEGIN")) {
            return text;
        }
        if (text.replace("\0", "").contains("-----BEGIN")) {
            throw fault("is saved as UTF-16", "Save it as UTF-8 or ASCII.");
        }
        throw fault(
                "is not PEM, since it has no BEGIN line",
                "Give a PKCS12 store to --key-store, and convert DER with openssl x509 -inform der or openssl pkey -inform der.");
    }

    private byte[] bytes() {
        if (Files.isDirectory(path)) {
            throw fault("is a directory", "Name the file in it.");
        }
        try (InputStream in = Files.newInputStream(path)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw fault("is larger than 4 MiB", "Check that it is the right file.");
            }
            return bytes;
        } catch (NoSuchFileException e) {
            throw fault("does not exist", "Check the path, which here means %s.".formatted(path.toAbsolutePath()));
        } catch (AccessDeniedException e) {
            throw fault("may not be read by this user", "Run as its owner, or change its permissions.");
        } catch (IOException e) {
            throw fault("cannot be read (%s)".formatted(e.getMessage()), "Check the path.");
        }
    }

    private RdmaException damaged(String what, RuntimeException cause) {
        return fault(
                "holds a %s that cannot be read (%s)".formatted(what, cause.getMessage()),
                "Copy it again, whole and with its line breaks, from the BEGIN line to the END line.");
    }

    private RdmaException fault(String fact, String remedy) {
        return invalid("%s %s %s.".formatted(option, path, fact), remedy);
    }
}
