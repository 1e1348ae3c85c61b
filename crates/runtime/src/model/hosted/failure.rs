//! What a provider's failure means.

use std::iter;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use serde_json::Value;
use url::{Position, Url};

use crate::credentials::Pass;
use crate::model::{Error, ErrorKind};

const MESSAGE_CHARS: usize = 600;

/// No provider has a status for an overflow. These are the words of OpenAI, vLLM, llama.cpp, Anthropic and Gemini.
const OVERFLOW_PHRASES: [&str; 9] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum model length",
    "prompt is too long",
    "input is too long",
    "input token count",
];

pub(super) fn classify(error: genai::Error, url: &Url) -> Error {
    // Without the query and user, which may hold a credential.
    let address = || format!("{}{}", &url[Position::BeforeHost..Position::AfterPort], url.path());
    match error {
        genai::Error::HttpError { status, body, headers, .. } => {
            let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
            let mut error = refusal(Some(status.as_u16()), &body);
            error.retry_after = retry_after(&headers).or(error.retry_after);
            if status == 404 || status.is_redirection() {
                error.message = format!("{}: {}", address(), error.message);
            }
            error
        }
        genai::Error::ChatResponse { body, .. } => refusal(None, &body),
        genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
            Ok(inner) => classify(*inner, url),
            Err(error) => match error.downcast::<reqwest::Error>() {
                Ok(error) if error.is_builder() => Error::new(ErrorKind::Setup, "the key cannot be sent in a header"),
                Ok(error) => {
                    let timed_out = error.is_timeout() && !error.is_connect();
                    let kind = if timed_out { ErrorKind::TimedOut } else { ErrorKind::Unavailable };
                    Error::new(kind, format!("{}: {}", address(), causes(&error.without_url())))
                }
                Err(error) => Error::new(ErrorKind::BadReply, error.to_string()),
            },
        },
        // A stream that is cut inside a frame ends in half a JSON text.
        genai::Error::StreamParse { serde_error, .. } if serde_error.is_eof() => {
            Error::new(ErrorKind::Unavailable, "its stream ended inside a chunk")
        }
        other => Error::new(ErrorKind::BadReply, other.to_string()),
    }
}

/// Reads an error that the provider sent, with an HTTP status or inside a stream.
fn refusal(status: Option<u16>, body: &Value) -> Error {
    let body = body.get(0).unwrap_or(body);
    let detail = body.get("error").filter(|inner| inner.is_object() || body.get("message").is_none()).unwrap_or(body);
    let status = status.or_else(|| detail["code"].as_u64()?.try_into().ok()).filter(|code| (300..600).contains(code));
    let message = detail["message"].as_str().or(detail.as_str()).map_or_else(|| detail.to_string(), str::to_owned);
    let words = detail.to_string().to_lowercase();
    let kind = match status {
        Some(429) if words.contains("insufficient_quota") => ErrorKind::Rejected,
        // More tokens than the account may use in a minute, so no wait would help.
        Some(429) if words.contains("request too large") => ErrorKind::ContextOverflow,
        Some(408 | 429) => ErrorKind::Unavailable,
        Some(413) => ErrorKind::ContextOverflow,
        _ if OVERFLOW_PHRASES.iter().any(|phrase| words.contains(phrase)) => ErrorKind::ContextOverflow,
        Some(..500) => ErrorKind::Rejected,
        None if words.contains("invalid_request_error") => ErrorKind::Rejected,
        _ => ErrorKind::Unavailable,
    };
    // Google names the wait in the body, as a google.rpc.RetryInfo.
    let mut details = detail["details"].as_array().into_iter().flatten();
    let retry_after = details.find_map(|info| seconds(info["retryDelay"].as_str()?.strip_suffix('s')?));
    Error { kind, status, message, retry_after }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?;
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn causes(error: &dyn std::error::Error) -> String {
    iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Makes the provider's words one short line without the secret, which some servers quote back.
pub(super) fn fit_for_log(mut error: Error, pass: &Pass) -> Error {
    error.message = pass.redact(error.message);
    let printable = error.message.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    error.message = printable.take(MESSAGE_CHARS).collect();
    error
}
