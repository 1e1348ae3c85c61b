use tempfile::tempdir;

use crate::{nuncio, run};

#[tokio::test]
async fn init_writes_an_app_that_passes_and_overwrites_nothing() {
    let folder = tempdir().unwrap();
    let ran = async |arguments| run(&mut nuncio(folder.path(), arguments), "").await;
    assert_eq!(ran(&["init", "my apps/first"]).await.code, Some(0));
    let checked = ran(&["check", "my apps/first"]).await;
    assert!(checked.code == Some(0) && !checked.out.contains("note"), "{checked:?}");

    let file = folder.path().join("my apps/first/app.yaml");
    std::fs::write(&file, "mine").unwrap();
    assert_eq!(ran(&["init", "my apps/first"]).await.code, Some(1));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "mine");
}

#[tokio::test]
async fn check_lists_the_problems_of_every_file() {
    let folder = tempdir().unwrap();
    let app = |agent| {
        format!("displayName: Same\nmodelSettings: {{model: router}}\nagents:\n  - displayName: a\n    {agent}\n")
    };
    for (name, agent) in [("a.yaml", "instructoin: Hi"), ("b.yaml", "instruction: Hi"), ("c.yaml", "instruction: Hi")] {
        std::fs::write(folder.path().join(name), app(agent)).unwrap();
    }
    let ran = run(&mut nuncio(folder.path(), &["check", "a.yaml", "b.yaml", "c.yaml", "d.yaml"]), "").await;
    let places: Vec<_> = ran.err.lines().map(|line| line.split(": ").next().unwrap()).collect();
    assert_eq!((ran.code, places), (Some(1), vec!["a.yaml:5", "c.yaml", "d.yaml"]));

    let ran = run(&mut nuncio(folder.path(), &["check", "b.yaml", "--without", "nothing"]), "").await;
    assert!(ran.code == Some(1) && ran.err.contains("--without nothing"), "{ran:?}");
}

#[tokio::test]
async fn check_and_serve_refuse_what_only_google_runs() {
    let folder = tempdir().unwrap();
    for (path, text) in [
        ("app.yaml", "name: shop\nmodelSettings: {model: router}\nloggingSettings: {}"),
        ("agents/Desk/Desk.yaml", "displayName: Desk\ntools: [manuals]"),
        ("tools/manuals/manuals.yaml", "displayName: manuals\ndataStoreTool: {}"),
    ] {
        let file = folder.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    for command in ["check", "serve"] {
        let ran = run(&mut nuncio(folder.path(), &[command, "."]), "").await;
        let is_named = ran.err.contains("manuals.yaml:2: ") && ran.err.contains("--without \"manuals\"");
        assert!(ran.code == Some(1) && is_named, "{ran:?}");
    }
    let ran = run(&mut nuncio(folder.path(), &["check", ".", "--without", "manuals"]), "").await;
    assert!(ran.code == Some(0) && ran.out.contains("app.yaml:3: loggingSettings is passed over"), "{ran:?}");
}

#[tokio::test]
async fn check_compiles_the_python_of_every_app() {
    let folder = tempdir().unwrap();
    for name in ["first", "second"] {
        let agent = "{displayName: a, beforeAgentCallbacks: [{pythonCode: \"def before_agent_callback(c):\\n  ? 1\"}]}";
        let app = format!("name: {name}\nmodelSettings: {{model: router}}\nagents: [{agent}]");
        std::fs::write(folder.path().join(format!("{name}.yaml")), app).unwrap();
    }
    let mut command = nuncio(folder.path(), &["check", "first.yaml", "second.yaml"]);
    let ran = run(command.env("PATH", std::env::var_os("PATH").unwrap()), "").await;
    assert!(ran.code == Some(1) && ran.err.contains("first") && ran.err.contains("second"), "{ran:?}");
}
