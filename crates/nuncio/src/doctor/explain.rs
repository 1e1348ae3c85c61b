//! What a failure means, in plain words.

use std::time::Duration;

use nuncio_a2a::ErrorKind;
use nuncio_a2a::client::{ClientError, Endpoint, Failure};

use super::probe::Patient;
use crate::client::credentials::{describe, wanted};
use crate::client::reach::Reach;
use crate::client::trouble::{Code, Trouble, is_refusal};

pub(super) fn silence(patience: Duration) -> String {
    format!("No answer came within {patience:?}. The agent hangs, or a firewall or proxy drops the request.")
}

pub(super) fn no_card(trouble: &Trouble, reach: &Reach) -> String {
    match trouble.code {
        Code::CredentialsMissing if reach.has_credentials() => "The server refused the credential.",
        Code::CredentialsMissing => "Even the card needs a credential. Give --bearer or --api-key.",
        Code::Unreachable => connection(&trouble.message),
        Code::CardInvalid => "Something answers there, but not with a card that names an address. It may be a web page or a proxy's sign-in page.",
        Code::Usage => "Correct that flag.",
        _ => "The server has no card in the usual places. If it serves one elsewhere, give that address; if it serves none, write the card in a file and give its path.",
    }
    .into()
}

/// The HTTP library tells these causes apart only in its message.
fn connection(message: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| message.to_lowercase().contains(word));
    if has(&["certificate"]) {
        "The server's TLS certificate is not trusted here, or is for another name. --outbound-ca can name your own authority's."
    } else if has(&["corrupt message", "invalidcontenttype"]) {
        "The server does not speak TLS on this port. Try http:// in place of https://."
    } else if has(&["tunnel", "proxy"]) {
        "The proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names would not connect. NO_PROXY lists hosts to call directly."
    } else if has(&["lookup", "dns", "resolve"]) {
        "The host's name is not known here. Check its spelling; it may exist only inside the agent's own network."
    } else if has(&["refused"]) {
        "Nothing listens at this host and port. Check that the agent is running, and on which port."
    } else {
        "The server cannot be reached. Check the address, any firewall, and whether HTTPS_PROXY should be set."
    }
}

pub(super) fn failure(error: &ClientError, patient: &Patient<'_>, endpoint: Option<&Endpoint>) -> String {
    if is_refusal(error) {
        return refusal(error, patient, endpoint);
    }
    let is_grpc = endpoint.is_some_and(|endpoint| endpoint.dialect.binding() == "GRPC");
    match (error.failure(), error.kind(), error.status().map(|status| status.as_u16())) {
        (Failure::Unusable, ..) => "The address was not dialled. --endpoint tries the agent's real one.",
        (Failure::Unreachable, ..) => connection(&error.to_string()),
        (Failure::Broken | Failure::BadReply, ..) if is_grpc => "gRPC needs HTTP/2 all the way, which a proxy in between may not pass on.",
        (Failure::Broken | Failure::TimedOut, ..) => "The connection ended before the answer. The agent may have crashed, or the port may want TLS.",
        (_, Some(ErrorKind::VersionNotSupported), _) => "The agent refuses the version that its card names, and no other worked.",
        (_, Some(ErrorKind::ExtensionRequired), _) => "The agent requires an extension. Ask for it with --extension.",
        (.., Some(300..400)) => "The address redirects, and a call follows no redirect. The card should name the final address.",
        (.., Some(404 | 405)) => "The server is up, but no agent is at this path. The card has the wrong path, or a proxy drops or adds a prefix.",
        (.., Some(407)) => "The proxy wants a credential. Put it in the address in HTTPS_PROXY or HTTP_PROXY.",
        (.., Some(429)) => "The agent is limiting requests. Try again later.",
        (.., Some(502..=504)) => "The agent is down or busy, or the proxy in front of it cannot reach it.",
        (Failure::BadReply, ..) => "What answers there is not an A2A agent. It may be a web page or a proxy's sign-in page.",
        _ => "The agent failed on a simple request. --debug shows the exchange, and the agent's log may say more.",
    }
    .into()
}

fn refusal(error: &ClientError, patient: &Patient<'_>, endpoint: Option<&Endpoint>) -> String {
    let Patient { reach, found } = patient;
    let asked_for =
        wanted(&found.card).next().map_or("a credential, though its card does not say which".into(), describe);
    match (reach.has_credentials(), error.status().map(|status| status.as_u16())) {
        _ if endpoint.is_some_and(|endpoint| !patient.trusts(endpoint)) => format!(
            "The agent wants {asked_for}, but credentials go only to the server that you named. \
             If you trust this one too, give it with --endpoint."
        ),
        (false, _) => format!("The agent wants {asked_for}."),
        (true, Some(403)) => "The agent does not allow this caller. Its owner must give the credential access.".into(),
        (true, _) => format!("The agent refused the credential, which may be wrong or expired. It wants {asked_for}."),
    }
}
