package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaPeer;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.authentication.AccountStatusUserDetailsChecker;
import org.springframework.security.authentication.ProviderNotFoundException;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.core.userdetails.UsernameNotFoundException;
import org.springframework.util.ClassUtils;

/** Turns a call's token, or else its peer's certificate, into an {@code Authentication}. Loaded only when Spring Security is present. */
final class CallAuthenticator {
    private static final boolean RESOURCE_SERVER = ClassUtils.isPresent(
            "org.springframework.security.oauth2.server.resource.authentication.BearerTokenAuthenticationToken",
            CallAuthenticator.class.getClassLoader());

    private final @Nullable BearerTokens tokens;
    private final @Nullable RdmaPeerAuthorities authorities;
    private final @Nullable UserDetailsService users;
    private final FailureLog log = new FailureLog(RdmaListener.class);

    CallAuthenticator(BeanFactory beans) {
        tokens = RESOURCE_SERVER ? BearerTokens.of(beans) : null;
        authorities = beans.getBeanProvider(RdmaPeerAuthorities.class).getIfAvailable();
        users = beans.getBeanProvider(UserDetailsService.class).getIfUnique();
    }

    static boolean hasCredentials(RdmaDelivery delivery) {
        if (delivery.peer().principal() != null) {
            return true;
        }
        Map<String, String> headers = delivery.headers();
        return !headers.isEmpty() && headers.keySet().stream().anyMatch(WireHeaders::isAuthorization);
    }

    @Nullable
    Authentication authenticate(IncomingCall call) {
        Authentication bearer = tokens == null ? null : ofToken(call, tokens);
        if (bearer != null) {
            return bearer;
        }
        Principal principal = call.peer().principal();
        try {
            return principal == null ? null : ofCertificate(principal, call.peer());
        } catch (RdmaDeniedException e) {
            throw e;
        } catch (RuntimeException e) {
            throw deny(
                    call,
                    "The peer's certificate was not accepted (%s). Check its account on the listener's side."
                            .formatted(e.getClass().getSimpleName()),
                    e);
        }
    }

    /** Null if there is no token or no provider for one, since the application may check the header itself. */
    private @Nullable Authentication ofToken(IncomingCall call, BearerTokens verifier) {
        List<String> given = call.headers().entrySet().stream()
                .filter(header -> WireHeaders.isAuthorization(header.getKey()))
                .map(header -> header.getValue().toString())
                .filter(WireHeaders::isBearer)
                .toList();
        if (given.isEmpty()) {
            return null;
        }
        if (given.size() > 1) {
            throw deny(call, "The call has several bearer tokens. Send one header, as 'Bearer <token>'.", null);
        }
        try {
            return verifier.verify(
                    given.get(0).substring(WireHeaders.BEARER.length()).strip());
        } catch (ProviderNotFoundException e) {
            return null;
        } catch (Throwable e) {
            // Its text may quote the token, so only its class is told or logged.
            throw deny(
                    call,
                    "The bearer token was not accepted (%s). Send a valid one that has not expired."
                            .formatted(e.getClass().getSimpleName()),
                    null);
        }
    }

    private Authentication ofCertificate(Principal principal, RdmaPeer peer) {
        UserDetails user = authorities == null ? userOf(principal) : null;
        if (user != null) {
            new AccountStatusUserDetailsChecker().check(user);
            return UsernamePasswordAuthenticationToken.authenticated(user, peer.certificates(), user.getAuthorities());
        }
        return UsernamePasswordAuthenticationToken.authenticated(
                principal, peer.certificates(), authorities == null ? List.of() : authorities.of(principal, peer));
    }

    private @Nullable UserDetails userOf(Principal principal) {
        try {
            return users == null ? null : users.loadUserByUsername(principal.getName());
        } catch (UsernameNotFoundException e) {
            return null; // The service may be for people alone, and TLS has already verified the name.
        }
    }

    private RdmaDeniedException deny(IncomingCall call, String problem, @Nullable Throwable cause) {
        log.warn(
                "Listener '%s' denied a call from %s: %s"
                        .formatted(call.listenerId(), call.peer().address(), problem),
                cause);
        return new RdmaDeniedException(RdmaDeniedException.UNAUTHENTICATED, problem);
    }
}
