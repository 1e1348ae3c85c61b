//! The page of commands and flags.

use std::collections::BTreeMap;

use clap::{Arg, Command};

use super::cell;

const HEAD: &str = "\
# Commands

Every command and flag, as `--help` gives them. A flag beats its variable, and in a variable the repeated values of
`--without` and its like are a comma apart. An `APP` is an [app file](app-file.md), a folder that holds one, or an
[export](exports.md). [Calling agents](calling-agents.md), [chat](chat.md), [doctor](doctor.md) and
[operations](operations.md) say more.

| Command | What it does |
|---|---|
";

pub(super) fn page(mut parser: Command) -> String {
    parser = parser.disable_help_flag(true).disable_help_subcommand(true);
    parser.build();
    let commands = leaves(&parser);
    // Headings of flags that several commands have are written once, at the end.
    let mut shared: BTreeMap<&str, String> = BTreeMap::new();
    let mut page = String::from(HEAD);
    for command in &commands {
        let (name, about) = (name(command), command.get_about().expect("a command has help"));
        page += &format!("| [`{name}`](#{}) | {} |\n", anchor(name), cell(&about.to_string()));
    }
    for command in &commands {
        let usage = Command::clone(command).render_usage().to_string();
        page += &format!("\n## {}\n\n`{}`\n", name(command), usage.trim_start_matches("Usage: "));
        let mut more = Vec::new();
        for (heading, table) in tables(command) {
            let users = commands.iter().filter(|other| tables(other).iter().any(|(other, _)| *other == heading));
            match heading {
                Some(heading) if users.count() > 1 => {
                    more.push(format!("[{heading}](#{})", anchor(heading)));
                    // `doctor` hides some.
                    let fullest = shared.entry(heading).or_default();
                    *fullest = std::cmp::max_by_key(table, std::mem::take(fullest), String::len);
                }
                Some(heading) => page += &format!("\n### {heading}\n\n{table}"),
                None => page += &format!("\n{table}"),
            }
        }
        if !more.is_empty() {
            page += &format!("\nIt also takes the flags under {}.\n", more.join(" and "));
        }
        page.extend(command.get_after_help().map(|more| format!("\n{more}\n")));
    }
    page.extend(shared.iter().map(|(heading, table)| format!("\n## {heading}\n\n{table}")));
    page
}

fn leaves(command: &Command) -> Vec<&Command> {
    if command.has_subcommands() { command.get_subcommands().flat_map(leaves).collect() } else { vec![command] }
}

fn name(command: &Command) -> &str {
    command.get_bin_name().unwrap().trim_start_matches("nuncio ")
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-")
}

/// One for each heading in the command's help.
fn tables(command: &Command) -> Vec<(Option<&str>, String)> {
    let mut tables: Vec<(Option<&str>, String)> = Vec::new();
    for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
        match tables.iter_mut().find(|(heading, _)| *heading == flag.get_help_heading()) {
            Some((_, table)) => *table += &row(flag),
            None => tables.push((
                flag.get_help_heading(),
                format!("| Argument | Variable | Default | Meaning |\n|---|---|---|---|\n{}", row(flag)),
            )),
        }
    }
    tables.sort_by_key(|(heading, _)| heading.is_some());
    tables
}

fn row(flag: &Arg) -> String {
    let help = flag.get_help().unwrap_or_else(|| panic!("{flag} has no help")).to_string();
    let takes_values = flag.get_action().takes_values();
    let (meaning, default) = match (help.split_once(" [default: "), flag.get_default_values()) {
        (Some((meaning, default)), _) => (meaning, cell(default.trim_end_matches(']'))),
        (None, [default]) if takes_values => (&*help, format!("`{}`", default.display())),
        (None, _) => (&*help, String::new()),
    };
    let choices = flag.get_possible_values().into_iter().filter(|_| takes_values);
    let choices = Vec::from_iter(choices.map(|choice| format!("`{}`", choice.get_name())));
    let choices = if choices.is_empty() { String::new() } else { format!(". One of {}", choices.join(", ")) };
    let short = flag.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let variable = flag.get_env().map(|name| format!("`{}`", name.display())).unwrap_or_default();
    format!("| {short}`{flag}` | {variable} | {default} | {}{choices} |\n", cell(meaning))
}
