package dev.rdmaspring.compatibility;

import dev.rdmaspring.autoconfigure.RdmaProperties;
import dev.rdmaspring.transport.EndpointSettings;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class KeysTest {
    private static final Pattern MAP =
            Pattern.compile("java\\.util\\.Map<java\\.lang\\.String, ?(dev\\.rdmaspring.*)>");
    private static final EndpointSettings UNSET = EndpointSettings.builder("any")
            .listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
            .build();

    private final List<String> lines = new ArrayList<>();

    @Test
    void theKeysTheirTypesAndTheirDefaultsAreThoseListed() throws IOException {
        for (Resource file : new PathMatchingResourcePatternResolver()
                .getResources("classpath*:META-INF/spring-configuration-metadata.json")) {
            String json = file.getContentAsString(StandardCharsets.UTF_8);
            if (json.contains("dev.rdmaspring")) {
                for (JsonNode key : JsonMapper.shared().readTree(json).get("properties")) {
                    add(
                            key.get("name").asString(),
                            key.get("type").asString(),
                            key.path("defaultValue").asString(""));
                }
            }
        }
        Promised.assertListed("keys.txt", lines);
    }

    private void add(String key, String type, String defaultValue) {
        Matcher map = MAP.matcher(type);
        boolean isGroup = type.startsWith(RdmaProperties.class.getName() + "$")
                && ClassUtils.resolveClassName(type, null).isRecord();
        if (!map.matches() && !isGroup) {
            lines.add(key + ": " + type.replaceAll("\\b[a-z]+\\.", "")
                    + (defaultValue.isEmpty() ? "" : " = " + defaultValue));
            return;
        }
        // The generated metadata stops at a map, so the keys below one come from its record.
        for (RecordComponent part :
                ClassUtils.resolveClassName(isGroup ? type : map.group(1), null).getRecordComponents()) {
            add(
                    key + (isGroup ? "." : ".*.") + DataObjectPropertyName.toDashedForm(part.getName()),
                    part.getType().isPrimitive()
                            ? ClassUtils.resolvePrimitiveIfNecessary(part.getType())
                                    .getName()
                            : part.getGenericType().getTypeName(),
                    defaultOf(part));
        }
    }

    private static String defaultOf(RecordComponent part) {
        for (var parameter :
                part.getDeclaringRecord().getDeclaredConstructors()[0].getParameters()) {
            DefaultValue declared = parameter.getAnnotation(DefaultValue.class);
            if (declared != null && parameter.getName().equals(part.getName())) {
                return String.join(",", declared.value());
            }
        }
        // A key of an endpoint that is left out takes the transport's default.
        Method setting = ReflectionUtils.findMethod(EndpointSettings.class, part.getName());
        if (part.getDeclaringRecord() != RdmaProperties.Endpoint.class || setting == null) {
            return "";
        }
        Object value = ReflectionUtils.invokeMethod(setting, UNSET);
        if (value == null || part.getType() == String.class) {
            return "";
        }
        return value instanceof Enum<?> constant
                ? constant.name().toLowerCase(Locale.ROOT).replace('_', '-')
                : value.toString();
    }
}
