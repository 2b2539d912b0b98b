package dev.rdmaspring.autoconfigure;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.SslSettings.ClientAuth;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** No mistake in the keys of TLS and principals leaves traffic in the clear, or admits more peers than were meant. */
class SslKeysTest {
    private static final String PEM = "spring.ssl.bundle.pem.";

    @TempDir
    static Path files;

    @BeforeAll
    static void writeCertificates() {
        new Certificates().issue("shop").writeTo(files);
    }

    private static ApplicationContextRunner runner(PropertySource<?> source) {
        ApplicationContextRunner runner = Apps.runner()
                .withConfiguration(AutoConfigurations.of(SslAutoConfiguration.class))
                .withInitializer(
                        context -> context.getEnvironment().getPropertySources().addFirst(source))
                .withPropertyValues(
                        "rdma.endpoints.shop.listen=127.0.0.1:0",
                        PEM + "full.truststore.certificate=" + files.resolve("ca.crt"),
                        PEM + "full.options.ciphers=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384",
                        PEM + "trust.truststore.certificate=" + files.resolve("ca.crt"),
                        PEM + "absent.truststore.certificate=" + files.resolve("absent.crt"),
                        PEM + "blank.truststore.certificate=",
                        PEM + "typo.truststore.certficate=ca.crt",
                        PEM + "old.options.enabled-protocols=TLSv1.2",
                        PEM + "weak.options.ciphers=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256");
        for (String name : Set.of("full", "key", "old", "weak", "blank", "typo")) {
            runner = runner.withPropertyValues(
                    PEM + name + ".keystore.certificate=" + files.resolve("tls.crt"),
                    PEM + name + ".keystore.private-key=" + files.resolve("tls.key"));
        }
        return runner;
    }

    private static PropertySource<?> yaml(String keys) throws IOException {
        String text = "rdma.endpoints.shop: { %s }".formatted(keys);
        return new YamlPropertySourceLoader()
                .load("yaml", new ByteArrayResource(text.getBytes(UTF_8)))
                .get(0);
    }

    private static PropertySource<?> variables(Map<String, Object> values) {
        return new SystemEnvironmentPropertySource("test-systemEnvironment", values);
    }

    private static void assertSettings(PropertySource<?> source, Consumer<EndpointSettings> check) {
        runner(source)
                .run(context -> check.accept(context.getBean(RdmaEndpoint.class).settings()));
    }

    private static void assertRefused(PropertySource<?> source, String key, String words) {
        runner(source)
                .run(context -> assertThat(context.getStartupFailure())
                        .hasStackTraceContaining("RdmaStartupException: rdma.endpoints.shop." + key + ": ")
                        .hasStackTraceContaining(words));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ssl.bundle: ''                       | ssl.bundle      | It is empty
            ssl.bundle: ~                        | ssl.bundle      | It is empty
            ssl.bundle: ful                      | ssl.bundle      | There is no SSL bundle 'ful'
            ssl.bundle: '${UNSET_BUNDLE}'        | ssl.bundle      | There is no SSL bundle
            ssl.bundel: full                     | ssl.bundel      | Did you mean 'ssl.bundle'?
            ssl.enabled: true                    | ssl.enabled     | This key is unknown
            ssl: full                            | ssl             | This key is unknown
            ssl: ~                               | ssl             | This key is unknown
            tls.bundle: full                     | tls.bundle      | This key is unknown
            ssl.client-auth: need                | ssl.client-auth | without ssl.bundle
            ssl.server-name: shop                | ssl.server-name | without ssl.bundle
            ssl.bundle: trust                    | ssl.bundle      | has no private key
            ssl.bundle: absent                   | ssl.bundle      | absent.crt
            ssl.bundle: old                      | ssl.bundle      | Add TLSv1.3
            ssl.bundle: blank                    | ssl.bundle      | blank.truststore.certificate is set
            ssl.bundle: typo                     | ssl.bundle      | typo.truststore.certficate is set
            topics.a.pattern: '${UNSET_TOPIC}'   | topics.a.pattern | does not resolve
            topics.a.pattern: ''                 | topics.a.pattern | It is empty
            topics.orders/eu.retain: true        | topics.orders/eu.retain | Spring drops a /
            ssl.bundle: weak                     | ssl.bundle      | no cipher suite of TLS 1.3
            ssl: {bundle: key, client-auth: need} | ssl.client-auth | has no trust store
            ssl: {bundle: key, client-auth: want} | ssl.client-auth | has no trust store
            ssl: {bundle: full, client-auth: ''}  | ssl.client-auth | It is empty
            ssl: {bundle: full, client-auth: no}  | ssl.client-auth | one of none, want, need
            topics.a.allowed-principals: CN=a                  | topics | without TLS
            ssl.bundle: key, topics.a.allowed-principals: CN=a | topics | client-auth none
            regions.a: {size: 8, allowed-principals: CN=a}     | regions.a.allowed-principals | without TLS
            """)
    void aMistakeStopsStartUp(String keys, String key, String words) throws IOException {
        assertRefused(yaml(keys), key, words);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            []                      | It is empty
            ''                      | It is empty
            ~                       | It is empty
            [CN=a, '']              | It is empty
            [CN=a,O=b]              | split at its commas
            'spiffe://a,spiffe://b' | is not one URI
            'a.example,b.example'   | is not one URI
            'CN=a,spiffe://b'       | is not one URI
            '${UNSET_PRINCIPAL}'    | does not resolve
            """)
    void aDoubtfulListStopsStartUp(String list, String words) throws IOException {
        for (String entry : Set.of("topics.a", "regions.a")) {
            String keys = "ssl.bundle: full, regions.a.size: 8, %s.allowed-principals: %s".formatted(entry, list);
            assertRefused(yaml(keys), entry + ".allowed-principals", words);
        }
    }

    @Test
    void theBundleGivesTheDefaultsAndTheCiphers() throws IOException {
        assertSettings(yaml("ssl.bundle: full"), settings -> {
            assertThat(settings.ssl().clientAuth()).isEqualTo(ClientAuth.NEED);
            assertThat(settings.ssl().ciphers()).containsExactly("TLS_AES_256_GCM_SHA384");
        });
        assertSettings(
                yaml("ssl.bundle: key"),
                settings -> assertThat(settings.ssl().clientAuth()).isEqualTo(ClientAuth.NONE));
    }

    @Test
    void aTrustStoreIsNotMissedIfClientAuthIsNone() throws IOException {
        assertSettings(
                yaml("ssl: {bundle: blank, client-auth: none}"),
                settings -> assertThat(settings.ssl().clientAuth()).isEqualTo(ClientAuth.NONE));
    }

    @Test
    void aVariableRestrictsOnlyAnEntryWhosePatternIsKnown() {
        var source = variables(Map.of(
                "RDMA_ENDPOINTS_SHOP_SSL_BUNDLE", "full",
                "RDMA_ENDPOINTS_SHOP_TOPICS_TRADESEU_ALLOWEDPRINCIPALS", "CN=a"));
        assertRefused(source, "topics.tradeseu.pattern", "Only variables declare");
        runner(source)
                .withPropertyValues("rdma.endpoints.shop.topics.trades-eu.retain=true")
                .run(context -> assertThat(
                                context.getBean(RdmaEndpoint.class).settings().topics())
                        .singleElement()
                        .satisfies(
                                topic -> assertThat(topic.allowedPrincipals()).containsExactly("CN=a")));
    }

    @Test
    void idsInBracketsKeepEveryCharacter() throws IOException {
        assertSettings(
                yaml("topics: {'[a/b]': {retain: true}, '[a:b]': {retain: true}}"),
                settings -> assertThat(settings.topics())
                        .map(topic -> topic.pattern().toString())
                        .containsExactlyInAnyOrder("a/b", "a:b"));
    }

    @Test
    void aSubjectStaysWhole() throws IOException {
        assertSettings(
                yaml("ssl.bundle: full, topics.a.allowed-principals: 'cn=a, O=b'"),
                settings ->
                        assertThat(settings.topics().get(0).allowedPrincipals()).containsExactly("CN=a,O=b"));
    }

    @Test
    void variablesSetTheKeysAndAMisspeltOneStopsStartUp() {
        assertSettings(
                variables(Map.of(
                        "RDMA_ENDPOINTS_SHOP_SSL_BUNDLE",
                        "full",
                        "RDMA_ENDPOINTS_SHOP_SSL_CLIENT_AUTH",
                        "Want",
                        "RDMA_ENDPOINTS_SHOP_TOPICS_A_PATTERN",
                        "a",
                        "RDMA_ENDPOINTS_SHOP_TOPICS_A_ALLOWEDPRINCIPALS_0",
                        "CN=a,O=b",
                        "RDMA_ENDPOINTS_SHOP_TOPICS_A_ALLOWEDPRINCIPALS_1",
                        "spiffe://c")),
                settings -> {
                    assertThat(settings.ssl().clientAuth()).isEqualTo(ClientAuth.WANT);
                    assertThat(settings.topics().get(0).allowedPrincipals())
                            .containsExactlyInAnyOrder("CN=a,O=b", "spiffe://c");
                });
        assertRefused(variables(Map.of("RDMA_ENDPOINTS_SHOP_SSL_BUNDEL", "full")), "ssl.bundel", "Did you mean");
        assertRefused(
                variables(Map.of("RDMA_ENDPOINTS_SHOP_TOPICS_A_ALLOWED_PRINCIPLES", "CN=a")),
                "topics.a.allowed.principles",
                "unknown");
    }

    @Test
    void whatIsAddedAtRunTimeIsHeldToTheSameRules() {
        var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        runner(variables(Map.of())).run(context -> {
            RdmaEndpoints endpoints = context.getBean(RdmaEndpoints.class);
            assertThatThrownBy(() -> endpoints.add(
                            "added",
                            settings -> settings.listen(loopback)
                                    .ssl(context.getBean(RdmaSslBundles.class).get("trust"))))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("has no private key");
            assertThatThrownBy(() -> endpoints
                            .get("shop")
                            .regions()
                            .offer(new RegionSettings("a", 8, Set.of(Access.READ), Set.of("CN=a"))))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("without TLS");
            assertThat(endpoints.get("shop").regions().offered()).isEmpty();
        });
    }
}
