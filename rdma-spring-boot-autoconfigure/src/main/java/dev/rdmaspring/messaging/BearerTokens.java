package dev.rdmaspring.messaging;

import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.ProviderNotFoundException;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.server.resource.authentication.BearerTokenAuthenticationToken;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationConverter;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationProvider;
import org.springframework.util.ClassUtils;

/** Verifies a token with the application's own beans. Loaded only when Spring Security's resource server is present. */
final class BearerTokens {
    private static final boolean JWT = ClassUtils.isPresent(
            "org.springframework.security.oauth2.jwt.JwtDecoder", BearerTokens.class.getClassLoader());

    private final AuthenticationManager first;
    private final @Nullable AuthenticationManager fallback;

    private BearerTokens(AuthenticationManager first, @Nullable AuthenticationManager fallback) {
        this.first = first;
        this.fallback = fallback;
    }

    /** Null if no bean can verify one. */
    static @Nullable BearerTokens of(BeanFactory beans) {
        AuthenticationManager own =
                beans.getBeanProvider(AuthenticationManager.class).getIfUnique();
        AuthenticationManager jwt = JWT ? Jwts.manager(beans) : null;
        if (own != null) {
            return new BearerTokens(own, jwt);
        }
        return jwt == null ? null : new BearerTokens(jwt, null);
    }

    /** Throws unless the token is accepted. */
    Authentication verify(String token) {
        BearerTokenAuthenticationToken request = new BearerTokenAuthenticationToken(token);
        try {
            return accepted(first.authenticate(request));
        } catch (ProviderNotFoundException e) {
            // The application's manager may know only passwords.
            if (fallback == null) {
                throw e;
            }
            return accepted(fallback.authenticate(request));
        }
    }

    private static Authentication accepted(@Nullable Authentication result) {
        if (result == null || !result.isAuthenticated()) {
            throw new BadCredentialsException("The manager did not authenticate the token");
        }
        return result;
    }

    private static final class Jwts {
        static @Nullable AuthenticationManager manager(BeanFactory beans) {
            JwtDecoder decoder = beans.getBeanProvider(JwtDecoder.class).getIfUnique();
            if (decoder == null) {
                return null;
            }
            JwtAuthenticationProvider provider = new JwtAuthenticationProvider(decoder);
            beans.getBeanProvider(JwtAuthenticationConverter.class).ifUnique(provider::setJwtAuthenticationConverter);
            return request -> accepted(provider.authenticate(request));
        }
    }
}
