//! An agent with its card, as a server hosts it.

use std::sync::Arc;

use nuncio_a2a::{AgentCard, CardSigner};
use tokio::sync::watch;

use crate::agent::AnyAgent;
use crate::{Agent, Authenticator, Endpoint, Method, StartError};

/// An agent, its card, and the id under which a [`Server`](crate::Server) hosts it.
///
/// ```
/// use nuncio_a2a::AgentCard;
/// use nuncio_server::{Agent, ApiKeys, App, StartError};
///
/// fn guarded(agent: impl Agent, key: &str) -> Result<App, StartError> {
///     let card = AgentCard::new("Weather", "Knows the weather.");
///     Ok(App::new("weather", card, agent).with_authenticator(ApiKeys::new([("website", key)])?))
/// }
/// ```
pub struct App {
    pub(crate) id: Arc<str>,
    pub(crate) card: AgentCard,
    pub(crate) card_updates: Option<watch::Receiver<AgentCard>>,
    pub(crate) extended_card: Option<AgentCard>,
    pub(crate) signer: Option<CardSigner>,
    pub(crate) agent: Arc<dyn AnyAgent>,
    pub(crate) authenticators: Vec<Box<dyn Authenticator>>,
    pub(crate) endpoints: Vec<Box<dyn Endpoint>>,
    pub(crate) methods: Vec<Box<dyn Method>>,
    pub(crate) attachments: http::Extensions,
}

impl App {
    /// Hosts `agent` at `/apps/ID`, and at `/` while it is the server's only app. Stored tasks belong to the id.
    ///
    /// The server does what the card's capabilities say, and refuses the rest. It fills in the card's interfaces,
    /// unless the card lists some.
    pub fn new(id: &str, card: AgentCard, agent: impl Agent) -> Self {
        Self {
            id: id.into(),
            card,
            card_updates: None,
            extended_card: None,
            signer: None,
            agent: Arc::new(agent),
            authenticators: Vec::new(),
            endpoints: Vec::new(),
            methods: Vec::new(),
            attachments: http::Extensions::new(),
        }
    }

    /// The app's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Adds a way to be let in. An app that has any lets in nobody else, keeps its callers' tasks apart, and declares
    /// them as its card's security.
    pub fn with_authenticator(mut self, authenticator: impl Authenticator) -> Self {
        self.authenticators.push(Box::new(authenticator));
        self
    }

    pub(crate) fn has_callers(&self) -> bool {
        !self.authenticators.is_empty()
    }

    /// Fails if the app would let in anyone who can reach `exposed_at`.
    pub(crate) fn check_guarded(&self, exposed_at: Option<&str>) -> Result<(), StartError> {
        match exposed_at.filter(|_| !self.has_callers()) {
            Some(address) => Err(StartError::Unguarded { app: self.id.to_string(), address: address.into() }),
            None => Ok(()),
        }
    }

    /// Offers a fuller card to callers who may send messages.
    pub fn with_extended_card(mut self, card: AgentCard) -> Self {
        self.extended_card = Some(card);
        self
    }

    /// Serves whichever card the channel holds at the time, in place of the one that the app was made with.
    pub fn with_card_updates(mut self, updates: watch::Receiver<AgentCard>) -> Self {
        self.card_updates = Some(updates);
        self
    }

    /// Serves another API beside A2A, such as `nuncio_runtime::McpServer`. Only Nuncio's crates implement these.
    pub fn with_endpoint(mut self, endpoint: impl Endpoint) -> Self {
        self.endpoints.push(Box::new(endpoint));
        self
    }

    /// Serves the method of an extension.
    #[doc(hidden)]
    pub fn with_method(mut self, method: impl Method) -> Self {
        self.methods.push(Box::new(method));
        self
    }

    /// Keeps a value, one of each type, for the [operator's routes](crate::Operator::attachment).
    #[doc(hidden)]
    pub fn with_attachment(mut self, value: impl Clone + Send + Sync + 'static) -> Self {
        self.attachments.insert(value);
        self
    }

    /// Signs the cards.
    pub fn with_signer(mut self, signer: CardSigner) -> Self {
        self.signer = Some(signer);
        self
    }
}
