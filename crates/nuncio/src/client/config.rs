//! Settings from `.env` files, below flags and variables (section 8.3), and `config show`.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, Subcommand};
use serde_json::{Map, json};

use super::Shared;
use super::connection::without_query;
use super::parts::read_text;
use super::printer::{Format, Printer};
use super::trouble::{Code, Trouble};

const PREFIX: &str = "A2ACLI_";
const SECRET_FLAGS: [&str; 3] = ["bearer", "api-key", "svc-param"];

/// The user's folder for configuration.
pub(super) fn home() -> Option<PathBuf> {
    let named = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(PathBuf::from(env::var_os("HOME")?).join(".config")))
}

/// Each variable's value, and the file that gave it.
#[derive(Default)]
pub(crate) struct Files(BTreeMap<String, (String, PathBuf)>);

/// The arguments, with the files' values for those that neither a flag nor a variable gives.
pub(crate) fn parse(command: impl Fn() -> Command) -> Result<(ArgMatches, Files), Trouble> {
    let matches = matches_of(command(), None)?;
    if !innermost(&matches).ids().any(|id| id == "insecure") {
        // The command calls no agent.
        return Ok((matches, Files::default()));
    }
    let named = innermost(&matches).get_one::<PathBuf>("config");
    let files = Files::read(named).map_err(|trouble| trouble.printed_as(requested_format(None)))?;
    Ok((matches_of(files.as_defaults(command()), Some(&files))?, files))
}

fn matches_of(command: Command, files: Option<&Files>) -> Result<ArgMatches, Trouble> {
    let matches = command.try_get_matches().unwrap_or_else(|error| {
        if error.use_stderr() {
            let text = error.to_string();
            let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Trouble::new(Code::Usage, message).printed_as(requested_format(files));
        }
        error.exit()
    });
    // clap's own conflicts would also hold between a flag and the setting that it overrides.
    let is_flag = |id: &&str| {
        let matches = innermost(&matches);
        matches.ids().any(|known| known == *id) && matches.value_source(id) == Some(ValueSource::CommandLine)
    };
    match ["wait", "stream"].into_iter().find(is_flag).filter(|_| is_flag(&"async")) {
        Some(other) => Err(Trouble::new(Code::Usage, format!("--async cannot be used with --{other}"))
            .printed_as(requested_format(files))),
        None => Ok(matches),
    }
}

/// The format that the user wants, when the arguments cannot be parsed.
fn requested_format(files: Option<&Files>) -> Format {
    let words: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let by_flag = words.iter().enumerate().find_map(|(position, word)| {
        match word.strip_prefix("--output").or_else(|| word.strip_prefix("-o"))? {
            "" => words.get(position + 1).cloned(),
            attached => Some(attached.trim_start_matches('=').to_owned()),
        }
    });
    let by_setting = || env::var("A2ACLI_OUTPUT").ok().or_else(|| Some(files?.0.get("A2ACLI_OUTPUT")?.0.clone()));
    if by_flag.or_else(by_setting).is_some_and(|format| format.eq_ignore_ascii_case("json")) {
        Format::Json
    } else {
        Format::Text
    }
}

fn innermost(matches: &ArgMatches) -> &ArgMatches {
    matches.subcommand().map_or(matches, |(_, inner)| innermost(inner))
}

/// In a sticky folder such as `/tmp`, another user could leave a file that names their agent, and so get the credential.
fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|metadata| metadata.mode() & 0o1000 != 0)
}

impl Files {
    fn read(named: Option<&PathBuf>) -> Result<Self, Trouble> {
        let global = home().map(|home| home.join("a2a-cli/.env")).filter(|path| path.is_file());
        let nearest = || {
            let here = env::current_dir().ok()?;
            here.ancestors().take_while(|dir| !is_shared(dir)).map(|dir| dir.join(".env")).find(|path| path.is_file())
        };
        let mut files = Self::default();
        for path in global.into_iter().chain(named.cloned().or_else(nearest)) {
            files.add(&read_text(&path)?, &path)?;
        }
        Ok(files)
    }

    /// The file may belong to another program too, so only our own lines have to make sense.
    fn add(&mut self, text: &str, path: &Path) -> Result<(), Trouble> {
        for (number, line) in (1..).zip(text.lines()) {
            let line = line.trim().trim_start_matches("export ").trim_start();
            if !line.to_uppercase().starts_with(PREFIX) {
                continue;
            }
            let setting = line.split_once('=').and_then(|(name, value)| Some((name, unquoted(value.trim())?)));
            let Some((name, value)) = setting else {
                let message = format!("{}:{number}: expected NAME=value, with any quote closed", path.display());
                return Err(Trouble::new(Code::Usage, message));
            };
            let name = name.trim().to_uppercase();
            match value {
                "" => self.0.remove(&name),
                _ => self.0.insert(name, (value.into(), path.into())),
            };
        }
        Ok(())
    }

    fn of(&self, arg: &Arg) -> Option<&(String, PathBuf)> {
        self.0.get(arg.get_env()?.to_str()?)
    }

    fn as_defaults(&self, command: Command) -> Command {
        let with_default = |arg: Arg| match self.of(&arg) {
            // clap wants defaults that last as long as the program.
            Some((value, _)) => arg.default_value(&*value.clone().leak()),
            None => arg,
        };
        command.mut_args(with_default).mut_subcommands(|inner| self.as_defaults(inner))
    }
}

fn unquoted(value: &str) -> Option<&str> {
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split_once(quote).map(|(inside, _)| inside),
        _ => value.split(" #").next().map(str::trim),
    }
}

#[derive(Subcommand)]
pub(crate) enum Config {
    /// Print each setting of the client commands, and where its value comes from
    Show(Show),
}

#[derive(Args)]
pub(crate) struct Show {
    #[command(flatten)]
    shared: Shared,
    #[arg(long, env = "A2ACLI_CONTEXT_ID", hide = true)]
    context_id: Option<String>,
    #[arg(long, env = "A2ACLI_TASK_ID", hide = true)]
    task_id: Option<String>,
    #[arg(long, env = "A2ACLI_METADATA", hide = true)]
    metadata: Option<String>,
    #[arg(long, env = "A2ACLI_ASYNC", hide = true, value_parser = BoolishValueParser::new())]
    r#async: bool,
}

impl Config {
    pub(crate) fn run(self, matches: &ArgMatches, files: &Files) -> Result<(), Trouble> {
        let (Self::Show(Show { shared, .. }), matches) = (self, innermost(matches));
        let mut out = Printer::new(shared.output, false, false, "");
        let mut document = Map::new();
        let command = Show::augment_args(Command::new("show"));
        for (arg, flag, variable) in command.get_arguments().filter_map(|a| Some((a, a.get_long()?, a.get_env()?))) {
            let id = arg.get_id().as_str();
            let source = match (matches.value_source(id), files.of(arg)) {
                (Some(ValueSource::CommandLine), _) => format!("flag --{flag}"),
                (Some(ValueSource::EnvVariable), _) => format!("variable {}", variable.display()),
                (_, Some((_, path))) => format!("file {}", path.display()),
                _ => "default".into(),
            };
            let value = matches.get_raw(id).map(|values| match SECRET_FLAGS.contains(&flag) {
                true => "[secret]".into(),
                false => values.map(|v| without_query(&v.to_string_lossy()).to_owned()).collect::<Vec<_>>().join(","),
            });
            if shared.output == Format::Text {
                out.field(flag, format_args!("{} ({source})", value.as_deref().unwrap_or("not set")))?;
            }
            document.insert(flag.into(), json!({"value": value, "source": source}));
        }
        out.result(&document, |_| Ok(()))
    }
}
