//! A remote agent as an app's turns share it: its client, and what models are told of its card.

use std::sync::Arc;
use std::time::Duration;

use nuncio_a2a::client::{self, CallOptions, Http, Settings};
use nuncio_a2a::{AgentCard, Client};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::app::{App, CardSource, RemoteAgentTool, Tool};
use crate::credentials::Credentials;
use crate::model::ToolDeclaration;
use crate::turn::journal::Session;

/// How long prompts wait for a card: the first time, and once a fetch has failed.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LATER_WAIT: Duration = Duration::from_millis(300);

/// How often the client, which knows when a card goes stale, is asked for a newer one.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct RemoteAgent {
    pub(crate) name: String,
    pub(crate) settings: RemoteAgentTool,
    /// The most bytes that one of its answers may have.
    pub(crate) reply_size: usize,
    pub(crate) credentials: Credentials,
    description: String,
    client: Client,
    known: watch::Sender<Known>,
}

struct Known {
    declaration: Arc<ToolDeclaration>,
    card: Option<Arc<AgentCard>>,
    is_looking: bool,
    /// With a card, when to look again. Without one, until when prompts wait for it.
    time: Option<Instant>,
}

/// A client that carries one session's headers.
pub(crate) struct Link {
    pub(crate) client: Client,
    credentials: Option<Arc<dyn client::Credentials>>,
}

impl RemoteAgent {
    /// Fails if the card, the address or a secret is unusable. It dials no agent.
    pub(crate) async fn new(http: &Http, tool: &Tool, settings: &RemoteAgentTool) -> Result<Arc<Self>, String> {
        let credentials = Credentials::new(http, &settings.access, None).map_err(|error| error.to_string())?;
        credentials.check().await.map_err(|error| error.to_string())?;
        let http = credentials.http();
        let mut client_settings = Settings::default();
        client_settings.endpoint.clone_from(&settings.endpoint);
        client_settings.doubled_base64 = settings.doubled_base64;
        let client = match &settings.card {
            CardSource::Inline(card) => Client::from_card(http, AgentCard::clone(card), client_settings),
            CardSource::Url(url) => Client::from_address(http, url.as_str(), client_settings),
        };
        let client = client.map_err(|error| error.to_string())?;
        let declaration = Arc::new(ToolDeclaration::remote_agent(&tool.name, &tool.description, &[]));
        Ok(Arc::new(Self {
            name: tool.name.clone(),
            settings: settings.clone(),
            reply_size: http.limits().reply_size,
            description: tool.description.clone(),
            credentials,
            client,
            known: watch::Sender::new(Known { declaration, card: None, is_looking: false, time: None }),
        }))
    }

    /// The headers and credentials of a session's calls. The error is fit for a model.
    pub(crate) fn options(&self, app: &App, session: Option<&Session>) -> Result<CallOptions, String> {
        Ok(self.credentials.pass(app, session)?.into_call_options())
    }

    pub(crate) fn link(&self, options: CallOptions) -> Link {
        Link::new(&self.client, options)
    }

    /// Its function. A card that is slow to come is fetched on the side, and the prompt goes without its skills.
    pub(crate) async fn declaration(self: &Arc<Self>, options: impl FnOnce() -> CallOptions) -> Arc<ToolDeclaration> {
        let now = Instant::now();
        let starts = self.known.send_if_modified(|known| {
            if known.is_looking || known.card.is_some() && known.time > Some(now) {
                return false;
            }
            (known.is_looking, known.time) = (true, Some(now + known.time.map_or(FIRST_WAIT, |_| LATER_WAIT)));
            true
        });
        if starts {
            tokio::spawn(self.clone().look(options()));
        }
        let wait_until = Some(self.known.borrow()).filter(|known| known.card.is_none()).and_then(|known| known.time);
        if let Some(time) = wait_until {
            let _ = timeout_at(time, self.known.subscribe().wait_for(|known| !known.is_looking)).await;
        }
        self.known.borrow().declaration.clone()
    }

    async fn look(self: Arc<Self>, options: CallOptions) {
        let card = self.client.with(options).card().await.map_err(|error| error.to_string());
        self.known.send_modify(|known| {
            known.is_looking = false;
            match card {
                Ok(card) => {
                    if !known.card.as_ref().is_some_and(|old| Arc::ptr_eq(old, &card)) {
                        let summary = if self.description.is_empty() { &card.description } else { &self.description };
                        known.declaration = Arc::new(ToolDeclaration::remote_agent(&self.name, summary, &card.skills));
                    }
                    (known.card, known.time) = (Some(card), Some(Instant::now() + LOOK_EVERY));
                }
                Err(cause) => tracing::warn!(tool = self.name, cause, "the model is not told of the agent's skills"),
            }
        });
    }
}

impl Link {
    pub(crate) fn new(client: &Client, options: CallOptions) -> Self {
        Self { credentials: options.credentials.clone(), client: client.with(options) }
    }

    /// Takes out the secrets, since a server that refuses a key may quote it, with or without its scheme.
    pub(crate) fn redact(&self, text: String) -> String {
        self.credentials.iter().fold(text, |text, credentials| credentials.secrets().mask_error(text))
    }
}
