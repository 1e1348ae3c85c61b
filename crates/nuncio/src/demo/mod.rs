//! `nuncio demo`: a concierge app and the weather agent that it delegates to, each on a port of its own.

mod clock;
mod forecast;
mod question;
mod weather;

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use nuncio_a2a::client::{Client, Http, Limits, Settings};
use nuncio_runtime::Runtime;
use nuncio_runtime::app::{self, Overrides};
use nuncio_server::{Server, Store};
use url::Url;

use self::forecast::OpenMeteo;
use self::weather::Weather;
use crate::Failure;
use crate::chat::Conversation;
use crate::console::{self, Console};
use crate::terminal::{note, one_line};

#[derive(Args)]
pub(crate) struct Demo {
    /// Print the answer to one question and exit
    #[arg(long, value_name = "TEXT")]
    ask: Option<String>,
    /// Give the concierge a real model, such as openai/gpt-5-mini
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The concierge's port [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// A server to ask in place of Open-Meteo's, with its /v1/search and /v1/forecast
    #[arg(long, env = "NUNCIO_WEATHER_URL", value_name = "URL")]
    weather_url: Option<Url>,
}

impl Demo {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let http = Http::new(Limits::default())?;
        let service = OpenMeteo::new(http.client().clone(), self.weather_url.as_ref());
        let on_message = |text: &str| note(format_args!("  concierge -> weather_agent: {}", one_line(text)));
        let weather = Server::new(Weather { service, on_message }.into_app()).store(Store::memory());
        let weather = weather.start("127.0.0.1:0").await?;

        let file = include_str!("concierge.yaml").replace("WEATHER_AGENT_URL", weather.url());
        let mut overrides = Overrides::default();
        overrides.model.clone_from(&self.model);
        let app = app::load_text(&file, Path::new("concierge.yaml"), &overrides)?.app;
        let runtime = Arc::new(Runtime::new()?);
        let concierge =
            Server::new(runtime.host(app).await?).store(Store::memory()).mount(console::PATH, Console::new(runtime));
        let concierge = concierge.start(&format!("127.0.0.1:{}", self.port.unwrap_or(0))).await?;

        eprintln!(
            "The concierge is at {}, and delegates over A2A to a weather agent at {}.",
            concierge.url(),
            weather.url()
        );
        match self.model.as_deref().filter(|model| *model != "router") {
            Some(model) => eprintln!("Its model is {model}."),
            None => {
                eprintln!("It uses `router`, which matches your words to skills with no model. --model gives it one.")
            }
        }
        let conversation =
            Conversation::new(Client::from_address(&http, concierge.url(), Settings::default())?, "concierge");
        match self.ask {
            Some(question) => conversation.ask_once(&question).await,
            None => {
                eprintln!("The console shows each delegation: {}", console::link(&concierge, None, false));
                eprintln!("Try \"What time is it in Tokyo?\" or \"Is it raining in Oslo?\".");
                conversation.hold().await
            }
        }
    }
}
