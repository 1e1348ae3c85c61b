use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;
use crate::credentials::Authentication;

const FRONT_DESK: &str = "agents/Front_desk/Front_desk.json";
const INSTRUCTION: &str = "agents/Front_desk/instruction.txt";
const SCHEMA: &str = "toolsets/orders/open_api_toolset/open_api_schema.yaml";
const TILL: &str = "agents/Till/Till.yaml";
const GUARDRAIL: &str = "guardrails/No_rivals/No_rivals.json";
const CODE: &str = "tools/quote/python_function/python_code.py";

/// The sample export, to change and then load.
struct Export {
    files: BTreeMap<String, String>,
    scratch: TempDir,
}

impl Export {
    fn new() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/app/tests/Shop");
        let (mut unseen, mut files) = (vec![root.clone()], BTreeMap::new());
        while let Some(path) = unseen.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => unseen.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
                    files.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
                }
            }
        }
        Self { files, scratch: tempfile::tempdir().unwrap() }
    }

    fn with(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    fn edited(self, path: &str, from: &str, to: &str) -> Self {
        assert!(self.files[path].contains(from), "{path} has no {from}");
        let text = self.files[path].replace(from, to);
        self.with(path, &text)
    }

    fn folder(&self) -> PathBuf {
        let root = self.scratch.path().join("Shop");
        for (path, text) in &self.files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        root
    }

    fn zip(&self, name: impl Fn(&str) -> String, more: impl FnOnce(&mut ZipWriter<fs::File>)) -> PathBuf {
        let file = self.scratch.path().join("shop.zip");
        let mut zip = ZipWriter::new(fs::File::create(&file).unwrap());
        self.files.iter().for_each(|(path, text)| add(&mut zip, &name(path), text));
        more(&mut zip);
        zip.finish().unwrap();
        file
    }

    fn load(&self, path: &Path, without: &[&str]) -> Result<Loaded, String> {
        let without = without.iter().map(|&name| name.into()).collect();
        load(path, &Overrides { model: None, without }).map_err(|problems| self.shown(problems.0))
    }

    fn shown(&self, problems: Vec<Problem>) -> String {
        Problems::from(problems).to_string().replace(&format!("{}/", self.scratch.path().display()), "")
    }

    fn problems(&self) -> String {
        self.load(&self.folder(), &[]).unwrap_err()
    }

    fn notes(&self) -> String {
        self.shown(self.load(&self.folder(), &[]).unwrap().notes)
    }
}

fn add(zip: &mut ZipWriter<fs::File>, name: &str, text: &str) {
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(text.as_bytes()).unwrap();
}

fn wrapped(path: &str) -> String {
    format!("Shop/{path}")
}

/// Checks each part of the sample, and gives the file that its tool's code is said to be in.
fn check(app: &App) -> &Path {
    let (front, till) = (&app[app.root_agent], &app[app[app.root_agent].children[0]]);
    let prompt = front.instruction.render(|_| app.variables[0].default.as_ref().map(Json::as_str)).unwrap();
    assert_eq!(prompt, "Be brief.\n\nPrice SENCHA with quote.\nTo pay, go to Till.\n");
    assert_eq!(till.instruction.render(|_| None).unwrap(), "Be brief.\n\nTake the order with orders_place.");
    assert!(front.can_end_session && front.callbacks.before_model.len() == 1);
    assert_eq!(app[till.guardrails[0]].name, "No rivals");
    let ToolsetKind::OpenApi(api) = &app.toolsets[0].kind else { panic!("not OpenAPI") };
    assert_eq!(api.server.as_str(), "https://orders.example/");
    assert!(matches!(&api.access.authentication, Some(Authentication::HeaderKey(name, _)) if name == "x-key"));
    let ToolKind::Python(code) = &app[front.tools[0]].kind else { panic!("not Python") };
    assert!(code.line == 1 && code.text.starts_with("def quote(item: str) -> dict[str, int]:\n"));
    &code.file
}

#[test]
fn folder_loads_and_every_file_of_it_is_watched() {
    let export = Export::new();
    let root = export.folder();
    for path in [&root, &root.join("app.json"), export.scratch.path()] {
        let Loaded { app, files, .. } = export.load(path, &[]).unwrap();
        assert_eq!(check(&app), root.join(CODE));
        for path in export.files.keys().map(String::as_str).chain(["", "tools", "tools/quote"]) {
            assert!(files.contains(&root.join(path)), "{path}");
        }
    }
}

#[test]
fn load_that_fails_tells_what_to_watch() {
    let export = Export::new().edited(FRONT_DESK, "quote", "later").with("tools/later/code.py", "");
    let root = export.folder();
    let problems = load(&root, &Overrides::default()).unwrap_err();
    assert!(problems.files().any(|path| path == root.join("tools/later")));
}

#[test]
fn files_saved_on_windows_load() {
    let mut export = Export::new().edited(FRONT_DESK, "agents/Front_desk/", r".\\agents\\Front_desk\\");
    export.files.values_mut().for_each(|text| *text = format!("\u{feff}{}", text.replace('\n', "\r\n")));
    check(&export.load(&export.folder(), &[]).unwrap().app);
}

#[test]
fn names_are_found_as_windows_and_macos_find_them() {
    let mut export = Export::new()
        .edited("app.json", "\"globalInstruction\": \"global_instruction.txt\",", "")
        .edited(FRONT_DESK, "\"instruction\": \"agents/Front_desk/instruction.txt\",", "")
        .edited("tools/quote/quote.json", "python_code", "th\u{e9}")
        .with("agents/Till/notes.json", "{}");
    let respelt = |path: &str| {
        path.replace("function/python_code", "function/the\u{301}").to_uppercase().replace("TILL/", "Till/")
    };
    export.files = export.files.iter().map(|(path, text)| (respelt(path), text.clone())).collect();
    check(&export.load(&export.zip(wrapped, |_| {}), &[]).unwrap().app);
    let Loaded { app, files, .. } = export.load(&export.folder(), &[]).unwrap();
    assert!(files.iter().any(|file| file == check(&app)) && files.iter().all(|file| file.exists()));
}

#[test]
fn zips_load_as_people_make_them() {
    let export = Export::new().edited("tools/quote/quote.json", "python_code", "th\u{e9}");
    let spellings: [fn(&str) -> String; 4] =
        [wrapped, str::to_owned, |path| format!("./a/b/{path}"), |path| wrapped(path).replace('/', "\\")];
    for spelling in spellings {
        let name = |path: &str| spelling(&path.replace("function/python_code", "function/the\u{301}"));
        let zip = export.zip(name, |zip| {
            add(zip, "__MACOSX/Shop/._app.json", "\0");
            add(zip, &spelling("agents/Till/._Till.yaml"), "\0");
            add(zip, "README.md", "Tea.");
        });
        let Loaded { app, files, .. } = export.load(&zip, &[]).unwrap();
        assert!(check(&app).starts_with(&zip) && files == [zip]);
        let key = export.scratch.path().join("orders.key");
        assert!(format!("{:?}", app.toolsets).contains(&format!("{key:?}")));
    }
}

#[test]
fn zip_past_a_bound_or_with_a_stray_entry_is_refused() {
    let export = Export::new();
    let problem = |more: &dyn Fn(&mut ZipWriter<fs::File>)| export.load(&export.zip(wrapped, more), &[]).unwrap_err();
    assert!(problem(&|zip| add(zip, "Shop/../../x", "")).contains("leads out of it"));
    assert!(problem(&|zip| add(zip, "/x", "")).contains("leads out of it"));
    assert!(problem(&|zip| add(zip, "Shop\\app.json", "")).contains("twice"));
    assert!(problem(&|zip| add(zip, "Other/app.json", "")).contains("holds none of app.yaml"));
    let link =
        |zip: &mut ZipWriter<_>| zip.add_symlink("Shop/tools/a.json", "../app.json", SimpleFileOptions::default());
    assert!(problem(&|zip| link(zip).unwrap()).contains("shop.zip/Shop/tools/a.json: cannot be read: it is a link"));
    let copies = |count: usize, bytes: usize| {
        problem(&|zip| {
            add(zip, "Shop/0", &" ".repeat(bytes));
            (1..count).for_each(|copy| zip.shallow_copy_file("Shop/0", &format!("Shop/{copy}")).unwrap());
        })
    };
    assert!(copies(2100, 1 << 16).contains("over 128 MiB"));
    assert!(copies(20_001, 0).contains("over 20000 entries"));
}

#[test]
fn no_path_leaves_the_root() {
    for path in ["../outside.txt", "agents/../../outside.txt", r"..\\outside.txt", "/outside.txt", "C:/outside.txt"] {
        let export = Export::new().with("../outside.txt", "Private.").edited(FRONT_DESK, INSTRUCTION, path);
        let zip = Export::new().edited(FRONT_DESK, INSTRUCTION, path);
        let zipped = zip.load(&zip.zip(wrapped, |zip| add(zip, "outside.txt", "Private.")), &[]).unwrap_err();
        for problems in [export.problems(), zipped] {
            assert!(
                problems.contains("Front_desk.json:4: ") && problems.contains("leads out of the app"),
                "{problems}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn link_is_followed_only_inside_the_root() {
    for moved in [INSTRUCTION, "tools/quote", "guardrails", "environment.json", "app.json"] {
        for (place, loads) in [(".moved", true), ("../moved", false)] {
            let export = Export::new();
            let root = export.folder();
            fs::rename(root.join(moved), root.join(place)).unwrap();
            std::os::unix::fs::symlink(root.join(place), root.join(moved)).unwrap();
            match export.load(&root, &[]) {
                Ok(_) => assert!(loads, "{moved}"),
                Err(problems) => assert!(!loads && problems.contains("a link leads out"), "{problems}"),
            }
        }
    }
}

#[test]
fn each_problem_names_its_own_file_and_line() {
    let orders = "toolsets/orders/orders.yaml";
    for (path, from, to, place, words) in [
        (FRONT_DESK, "[\"Till\"]", "[\"Til\"]", "agents/Front_desk/Front_desk.json:6", "did you mean \"Till\"?"),
        (FRONT_DESK, "childAgents", "child_agents", "agents/Front_desk/Front_desk.json:6", "\"childAgents\"?"),
        (
            FRONT_DESK,
            "n.txt",
            "ns.txt",
            "agents/Front_desk/instructions.txt",
            "named at Shop/agents/Front_desk/Front_desk.json:4",
        ),
        (FRONT_DESK, "\"Till\"]", "\"Till\"}", "agents/Front_desk/Front_desk.json:6", "syntax error"),
        (INSTRUCTION, "To pay", "{% if basket %}", "agents/Front_desk/instruction.txt:2", "no end"),
        (CODE, "def quote", "def price", "tools/quote/python_function/python_code.py:1", "no function \"quote\""),
        ("environment.json", "https://", "", "environment.json:5", "url must be an http"),
        ("environment.json", "X-Key", "X Key", "environment.json:6", "no header name"),
        ("environment.json", "\"keyName\": \"X-Key\"", "", &format!("{orders}:6"), "give it one in environment.json"),
        ("environment.json", "\"https://orders.example\"", "null", &format!("{orders}:3"), "set openApiToolset.url in"),
        (SCHEMA, "  /orders", "\t/orders", &format!("{SCHEMA}:5"), "indent with spaces"),
        (TILL, "displayName: ", "displayName:\u{a0}", &format!("{TILL}:2"), "non-breaking space"),
        (
            GUARDRAIL,
            "\"], \"matchType\": \"WORD_BOUNDARY_STRING",
            "(\"], \"matchType\": \"REGEXP",
            &format!("{GUARDRAIL}:4"),
            "unclosed group",
        ),
        ("app.json", "\"name\"", "\"caller\": [], \"name\"", "app.json:2", "did you mean \"callers\"?"),
        (
            "app.json",
            "\"name\"",
            "callers: [{googleAccessToken: {allow: a, scope: b}}], name",
            "app.json:2",
            "\"scope\"",
        ),
        ("app.json", "\"name\"", "timeZoneSettings: {timeZone: Europe/Pari}, name", "app.json:2", "no time zone"),
        ("app.json", "global_instruction.txt", "my/first prompt.txt", "my/first prompt.txt", "cannot be read"),
        (
            "environment.json",
            "\"toolsets\"",
            "\"App\": {}, \"toolsets\"",
            "environment.json:2",
            "did you mean \"app\"?",
        ),
        (GUARDRAIL, "enabled", "Enabled", &format!("{GUARDRAIL}:3"), "did you mean \"enabled\"?"),
        ("app.json", "No rivals", "No rival", "app.json:7", "did you mean \"No rivals\"?"),
        ("app.json", "\"rootAgent\": \"Front desk\",", "", "app.json:1", "add \"rootAgent\""),
    ] {
        let problems = Export::new().edited(path, from, to).problems();
        let is_right = problems.starts_with(&format!("Shop/{place}: ")) && problems.contains(words);
        assert!(is_right && problems.lines().count() == 1, "{to}: {problems}");
    }
    let twin = Export::new().with("agents/Twin/other.yml", "displayName: Till").problems();
    assert!(twin.contains("the agent at Shop/agents/Till/Till.yaml:1 is also named"), "{twin}");
    assert!(Export::new().with("agents/Till/Till.json", "{}").problems().contains("holds Till.json and Till.yaml"));
}

#[test]
fn slip_is_refused_among_any_number_of_notes() {
    let remarks: String = (0..300).map(|number| format!("_comment_{number}: a, ")).collect();
    let export = Export::new().edited("app.json", "\"name\"", &format!("{remarks}Callers: [], name"));
    assert!(export.problems().ends_with("did you mean \"callers\"?"));
}

#[test]
fn what_is_passed_over_is_listed() {
    let export = Export::new()
        .edited("app.json", "\"shop\"", "\"My shop\", \"_comment\": 1, \"tools\": [\"quote\"]")
        .edited("environment.json", "\"toolsets\"", "\"tools\": {\"gone\": {}}, \"toolsets\"")
        .edited(INSTRUCTION, "Till", "Cellar")
        .with("agents/Quiet/Quiet.yaml", "displayName: Quiet")
        .with("agents/Quiet/instruction.txt", "")
        .with("evaluations/a/a.json", "{}")
        .with("guardrails/Spare/Spare.json", r#"{"displayName": "Spare", "enabled": true, "modelSafety": {}}"#)
        .with("toolsets/stock/stock.yaml.tmpl", "");
    let expected = [
        "Shop/agents/Front_desk/instruction.txt:2: unknown agent \"Cellar\"",
        "Shop/agents/Quiet/instruction.txt:1: the file is empty",
        "Shop/app.json:2: passed over: names in the app's tools",
        "Shop/app.json:2: the app's id is \"tea-shop\"",
        "Shop/app.json:2: unknown field \"_comment\", passed over",
        "Shop/app.json:9: loggingSettings is passed over",
        "Shop/environment.json:2: passed over: none of the app's tools is named \"gone\"",
        "Shop/evaluations: passed over",
        "Shop/guardrails/Spare/Spare.json:1: neither the app nor an agent lists this guardrail",
        "Shop/toolsets/stock: passed over: it holds no stock.json",
    ];
    let notes = export.notes();
    assert_eq!(notes.lines().count(), expected.len(), "{notes}");
    assert!(notes.lines().zip(expected).all(|(note, start)| note.starts_with(start)), "{notes}");
}

#[test]
fn what_only_google_runs_is_refused_until_each_is_left_out() {
    let mut export = Export::new()
        .edited("app.json", "\"No rivals\"", "\"No rivals\", \"modelSafety\", \"llmPromptSecurity\"")
        .edited(FRONT_DESK, "\"quote\"", "\"quote\", \"dataStoreTool\", \"widgetTool\"")
        .edited(FRONT_DESK, "\"Till\"", "\"Till\", \"remoteDialogflowAgent\"");
    let hosted = [
        ("tools", "dataStoreTool"),
        ("tools", "googleSearchTool"),
        ("tools", "widgetTool"),
        ("toolsets", "connectorToolset"),
        ("guardrails", "modelSafety"),
        ("guardrails", "llmPromptSecurity"),
        ("agents", "remoteDialogflowAgent"),
    ];
    for (folder, kind) in hosted {
        let enabled = if folder == "guardrails" { "enabled: true" } else { "" };
        let text = format!("displayName: {kind}\n{kind}: {{name: {kind}}}\n{enabled}");
        export = export.with(&format!("{folder}/{kind}/{kind}.yaml"), &text);
    }
    let (problems, names) = (export.problems(), hosted.map(|(_, kind)| kind));
    assert_eq!(problems.lines().count(), names.len(), "{problems}");
    assert!(names.iter().all(|name| problems.contains(&format!("--without \"{name}\""))), "{problems}");
    let Loaded { app, left_out, .. } = export.load(&export.folder(), &names).unwrap();
    check(&app);
    assert_eq!(left_out, names);
}

#[test]
fn refusal_gives_a_flag_that_works() {
    let export = Export::new()
        .edited("app.json", "\"No rivals\"", "\"No rivals\", \"Safe, mostly\"")
        .with("guardrails/a/a.json", r#"{"displayName": "Safe, mostly", "enabled": true, "modelSafety": {}}"#)
        .edited(TILL, "toolsets:", "toolsets:\n  - toolset: In stock")
        .with("toolsets/In_stock/In_stock.yaml.tmpl", "")
        .edited("environment.json", "\"https://orders.example\"", "null");
    let problems = export.problems();
    let names: Vec<_> =
        problems.lines().filter_map(|line| line.split_once("--without \"")?.1.strip_suffix('"')).collect();
    assert_eq!(names, ["In stock", "Safe mostly", "orders"], "{problems}");
    assert_eq!(export.load(&export.folder(), &names).unwrap().left_out, names);
}

#[test]
fn only_a_path_is_taken_for_one() {
    for text in ["\u{662f}/\u{5426}", "{{a}}/{{b}}", "See docs/faq.md"] {
        let export = Export::new().edited(FRONT_DESK, INSTRUCTION, text);
        let app = export.load(&export.folder(), &[]).unwrap().app;
        assert!(app[app.root_agent].instruction.render(|_| None).unwrap().ends_with(text));
        assert_eq!(export.notes().contains("no file has this name"), text.ends_with(".md"));
    }
}

#[test]
fn run_of_underscores_in_an_operation_id_is_one() {
    for listed in ["place_id_post", "place__id__post"] {
        let export = Export::new().edited(SCHEMA, "place", "place__id__post").edited(
            TILL,
            "toolset: orders",
            &format!("{{toolset: orders, toolIds: [{listed}]}}"),
        );
        let app = export.load(&export.folder(), &[]).unwrap().app;
        assert_eq!(app[app[app.root_agent].children[0]].toolsets[0].tool_ids, ["place_id_post"]);
    }
}

#[test]
fn instruction_gives_a_long_name_as_the_model_knows_it() {
    let id = "place".repeat(13);
    let export = Export::new().edited(SCHEMA, "place", &id).edited(TILL, "place", &format!("orders_{id}"));
    let app = export.load(&export.folder(), &[]).unwrap().app;
    let ToolsetKind::OpenApi(api) = &app.toolsets[0].kind else { panic!("not OpenAPI") };
    let prompt = app[app[app.root_agent].children[0]].instruction.render(|_| None).unwrap();
    assert!(prompt.ends_with(&format!(" {}.", api.operations[0].name)) && !prompt.contains(&id), "{prompt}");
}

#[test]
fn what_is_left_out_may_lack_its_files() {
    let mut export = Export::new().edited("tools/quote/quote.json", "\"name\": \"quote\", ", "");
    export.files.retain(|path, _| ![CODE, SCHEMA].contains(&path.as_str()));
    assert_eq!(export.problems().lines().count(), 2);
    export.load(&export.folder(), &["quote", "orders"]).unwrap();
}
