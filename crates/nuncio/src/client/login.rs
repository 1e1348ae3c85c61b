//! `nuncio auth`: OAuth by client credentials or by device code (section 12.2, RFC 8628).

use std::time::Duration;

use clap::{Args, Subcommand};
use nuncio_a2a::OAuthGrant;
use nuncio_a2a::client::Http;
use serde_json::json;
use url::{Host, Url};

use super::credentials::{oauth_flow, required_scopes};
use super::tokens::{self, Login, Vault};
use super::trouble::{Code, Trouble};
use super::{Action, Call, Session};
use crate::terminal::{note, one_line};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Get a token as the agent's card says, and use it in later calls to that agent
    Login(Call<LogIn>),
    /// Forget the agent's token
    Logout(Call<LogOut>),
}

impl Command {
    pub(super) async fn run(self) -> Result<(), Trouble> {
        match self {
            Self::Login(call) => call.run().await,
            Self::Logout(call) => call.run().await,
        }
    }
}

#[derive(Args)]
pub(crate) struct LogIn {
    /// The OAuth client's id
    #[arg(long, env = "A2ACLI_CLIENT_ID", value_name = "ID")]
    client_id: Option<String>,
    /// Its secret, to sign in as the client itself. Without one, you sign in with a code in a browser
    #[arg(long, env = "A2ACLI_CLIENT_SECRET", value_name = "SECRET")]
    client_secret: Option<String>,
    /// A scope to ask for (repeatable) [default: those that the card requires]
    #[arg(long)]
    scope: Vec<String>,
    /// Where tokens are issued [default: where the card says]
    #[arg(long, value_name = "URL")]
    token_url: Option<String>,
    /// Where a device gets its code [default: where the card says]
    #[arg(long, value_name = "URL")]
    device_url: Option<String>,
}

impl Action for LogIn {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let client_id = self.client_id.ok_or_else(|| Trouble::new(Code::Usage, "--client-id is needed"))?;
        let reach = session.flags.connection.reach(&session.reference)?;
        let card = match reach.find().await {
            // The card itself may be behind the token.
            Err(_) if self.token_url.is_some() => Default::default(),
            found => found?.card,
        };
        let as_itself = oauth_flow(&card, OAuthGrant::ClientCredentials).filter(|_| self.client_secret.is_some());
        let on_device = oauth_flow(&card, OAuthGrant::DeviceCode).filter(|_| as_itself.is_none());
        let device_url = self.device_url.or_else(|| on_device?.authorization_url.clone());
        let token_url = self.token_url.or_else(|| as_itself.or(on_device)?.token_url.clone());
        let Some(token_url) = token_url.filter(|_| device_url.is_some() || self.client_secret.is_some()) else {
            return Err(Trouble::new(
                Code::Usage,
                "the card offers no device code, nor client credentials with this client",
            )
            .hint("give --client-secret, or name the server with --token-url and --device-url"));
        };
        [&token_url].into_iter().chain(&device_url).try_for_each(|url| check_is_private(url))?;
        note(format_args!("Asking {} for a token", one_line(&token_url)));

        let scope = if self.scope.is_empty() { required_scopes(&card) } else { self.scope }.join(" ");
        let (client_secret, is_client_itself) = (self.client_secret, device_url.is_none());
        let mut login = Login { token_url, client_id, client_secret, scope, is_client_itself, ..Login::default() };
        match device_url {
            Some(url) => by_device_code(&mut login, &reach.http, &url).await?,
            None => login.renew(&reach.http).await?,
        }
        let (mut vault, name) = (Vault::open()?, reach.name());
        vault.logins.insert(name.clone(), login);
        vault.save()?;
        session.out.result(&json!({"agent": name, "file": vault.path}), |out| {
            out.field("Signed in", &name)?;
            out.field("Kept in", vault.path.display())
        })
    }
}

/// Secrets and tokens cross no network without TLS.
fn check_is_private(address: &str) -> Result<(), Trouble> {
    let is_private = Url::parse(address).is_ok_and(|url| match url.host() {
        _ if url.scheme() == "https" => true,
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    });
    is_private.then_some(()).ok_or_else(|| Trouble::new(Code::Usage, format!("{address:?} is not an https address")))
}

async fn by_device_code(login: &mut Login, http: &Http, url: &str) -> Result<(), Trouble> {
    let offer = login.post(http, url, &[("scope", &login.scope)]).await?;
    let page = ["verification_uri", "verification_url"].iter().find_map(|key| offer[key].as_str());
    let (Some(code), Some(user_code), Some(page)) = (offer["device_code"].as_str(), offer["user_code"].as_str(), page)
    else {
        return Err(tokens::refusal(&offer));
    };
    note(one_line(&format!("Open {page} and enter the code {user_code}")));
    let form = [("grant_type", "urn:ietf:params:oauth:grant-type:device_code"), ("device_code", code)];
    let mut pause = u64::from(tokens::seconds(&offer["interval"]).unwrap_or(5).max(1));
    loop {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        let reply = login.post(http, &login.token_url, &form).await?;
        match reply["error"].as_str() {
            Some("authorization_pending") => {}
            Some("slow_down") => pause += 5,
            _ => return login.accept(&reply),
        }
    }
}

#[derive(Args)]
pub(crate) struct LogOut {}

impl Action for LogOut {
    async fn run(self, session: &mut Session) -> Result<(), Trouble> {
        let (name, mut vault) = (session.flags.connection.reach(&session.reference)?.name(), Vault::open()?);
        let was_kept = vault.logins.remove(&name).is_some();
        vault.save()?;
        let label = if was_kept { "Signed out" } else { "Not signed in" };
        session.out.result(&json!({"agent": name, "wasSignedIn": was_kept}), |out| out.field(label, &name))
    }
}
