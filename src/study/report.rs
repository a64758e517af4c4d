//! A study's results as files: figures, CSV, LaTeX and one HTML page.

use super::results::{Results, interval, number};
use crate::plot::{Across, Logs, differing_settings, inert, printable};
use crate::run::{SCALED, Status};
use crate::{Error, Result, RunFolder, Settings};

const STYLE: &str = "body{font:15px/1.5 Helvetica,Arial,sans-serif;color:#222;max-width:1220px;margin:2em auto;padding:0 1em}\
    h2{margin-top:1.8em}svg{max-width:100%;height:auto}div{overflow-x:auto}table{border-collapse:collapse}\
    th,td{padding:.25em 1.4em .25em 0;text-align:left;vertical-align:top;border-bottom:1px solid #ddd;white-space:pre-wrap}\
    th{border-bottom:2px solid #222}p{max-width:50em}";

/// Each file's name and text.
pub(super) fn files(runs: &[RunFolder], results: &Results) -> Result<Vec<(&'static str, String)>> {
    let logs = Logs::of(runs, None)?;
    let by_steps = logs.figure(&[Across::Steps])?.to_svg()?;
    let by_seconds = logs.figure(&[Across::Seconds])?.to_svg()?;
    let mut files = vec![
        ("report.html", html(runs, results, &by_steps, &by_seconds)?),
        ("curves.svg", by_steps),
        (
            "summary.csv",
            csv(results)
                .map_err(|cause| Error::Failed(format!("cannot write the summary: {cause}")))?,
        ),
        ("summary.tex", latex(results)),
    ];
    let is_scaled =
        |run: &RunFolder| Ok::<_, Error>(run.metrics()?.names()?.iter().any(|name| name == SCALED));
    let mut imitating = runs.iter().filter(|run| run.settings().imitates());
    if imitating.try_fold(false, |found, run| Ok::<_, Error>(found || is_scaled(run)?))? {
        files.push((
            "scaled.svg",
            Logs::of(runs, Some(SCALED))?.figure(&[Across::Iterations])?.to_svg()?,
        ));
    }
    Ok(files)
}

fn csv(results: &Results) -> Result<String, Box<dyn std::error::Error>> {
    let mut writer = csv::Writer::from_writer(vec![]);
    writer.write_record([
        "task",
        "variant",
        "runs",
        "failed",
        "unfinished",
        "iqm",
        "low",
        "high",
        "mean",
        "min",
        "max",
        "seconds",
    ])?;
    for row in &results.rows {
        let (scores, bounds) = (|| row.scores.iter().copied(), row.iqm.and_then(|iqm| iqm.bounds));
        let mean = row.iqm.map(|_| scores().sum::<f64>() / row.scores.len() as f64);
        let (iqm, low, high) = (
            row.iqm.map(|iqm| iqm.estimate),
            bounds.map(|[low, _]| low),
            bounds.map(|[_, high]| high),
        );
        let numbers = [
            iqm,
            low,
            high,
            mean,
            scores().reduce(f64::min),
            scores().reduce(f64::max),
            row.seconds,
        ];
        writer.serialize((
            inert(&row.task),
            inert(&row.variant),
            row.runs,
            row.failed,
            row.unfinished,
            numbers,
        ))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn latex_text(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '"' => r"\texttt{\char34}".to_owned(),
        // After a row's \\, these would be taken for its arguments.
        '[' | '*' => format!("{{{c}}}"),
        // The method's own symbols, which pdfLaTeX has only in formulas.
        'γ' | 'η' | 'κ' | 'λ' | 'μ' | 'ν' | 'π' | 'σ' | 'τ' => {
            let names = ["gamma", "eta", "kappa", "lambda", "mu", "nu", "pi", "sigma", "tau"];
            "γηκλμνπστ"
                .chars()
                .zip(names)
                .filter(|(letter, _)| *letter == c)
                .map(|(_, name)| format!("$\\{name}$"))
                .collect()
        }
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

/// A `tabular` that needs no package.
fn latex(results: &Results) -> String {
    let line = |(index, row): (usize, &Vec<String>)| {
        let cell = |(column, text): (usize, &String)| match column {
            2 | 3 if index > 0 && !text.is_empty() => format!("${text}$"),
            _ => latex_text(text),
        };
        let cells: Vec<String> = row.iter().enumerate().map(cell).collect();
        format!("{} \\\\\n{}", cells.join(" & "), if index == 0 { "\\hline\n" } else { "" })
    };
    let lines: String = results.table().iter().enumerate().map(line).collect();
    format!("\\begin{{tabular}}{{llrrrr}}\n\\hline\n{lines}\\hline\n\\end{{tabular}}\n")
}

fn html_table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |(index, row): (usize, Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cells: String = row
            .iter()
            .map(|cell| format!("<{tag}>{}</{tag}>", html_escape::encode_text(cell)))
            .collect();
        format!("<tr>{cells}</tr>\n")
    };
    format!(
        "<div><table>\n{}</table></div>\n",
        rows.into_iter().enumerate().map(line).collect::<String>()
    )
}

fn headed(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    html_table([header.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows))
}

/// A table with a column for each key in which the named settings differ.
fn differences(kind: &str, named: &[(&str, &Settings)], skip: fn(&str) -> bool) -> Result<String> {
    let mut keys =
        differing_settings(&named.iter().map(|(_, settings)| *settings).collect::<Vec<_>>())?;
    keys.retain(|(key, _)| !skip(key));
    let header: Vec<&str> =
        [kind].into_iter().chain(keys.iter().map(|(key, _)| key.as_str())).collect();
    let row = |(index, (name, _)): (usize, &(&str, _))| {
        [(*name).to_owned()]
            .into_iter()
            .chain(keys.iter().map(|(_, values)| values[index].clone()))
            .collect()
    };
    Ok(if keys.is_empty() {
        String::new()
    } else {
        headed(&header, named.iter().enumerate().map(row))
    })
}

fn settings_section(runs: &[RunFolder]) -> Result<String> {
    let mut variants: Vec<&Settings> = runs.iter().map(RunFolder::settings).collect();
    variants.dedup_by_key(|settings| (&settings.task, &settings.label));
    let (mut tables, mut firsts): (Vec<(Vec<&str>, String)>, _) = (vec![], vec![]);
    for on_task in variants.chunk_by(|a, b| a.task == b.task) {
        let task = sbeed_envs::Task::short_name(&on_task[0].task);
        firsts.push((task, on_task[0]));
        let table = differences(
            "variant",
            &on_task
                .iter()
                .map(|&settings| (settings.label.as_str(), settings))
                .collect::<Vec<_>>(),
            |_| false,
        )?;
        match tables.iter_mut().find(|(_, known)| *known == table) {
            Some((tasks, _)) => tasks.push(task),
            None => tables.push((vec![task], table)),
        }
    }
    let titled = |(tasks, table): &(Vec<&str>, String)| {
        format!("<p>On {}:</p>\n{table}", html_escape::encode_text(&tasks.join(", ")))
    };
    let mut section: String =
        tables.iter().filter(|(_, table)| !table.is_empty()).map(titled).collect();
    let between_tasks = differences("task", &firsts, |key| key.starts_with("env."))?;
    if !between_tasks.is_empty() {
        section += &format!("<p>Between tasks, for the first variant:</p>\n{between_tasks}");
    }
    Ok(if section.is_empty() {
        "<p>The runs differ only in their tasks and seeds.</p>\n".to_owned()
    } else {
        section
    })
}

fn html(runs: &[RunFolder], results: &Results, by_steps: &str, by_seconds: &str) -> Result<String> {
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <title>sbeed study</title><style>{STYLE}</style></head><body>\n<h1>A study of {} runs</h1>\n\
         <p>Lines and scores are interquartile means (IQM) over seeds. Bands and intervals are 95% bootstrap intervals, \
         which are too narrow with fewer than about five seeds. A failed run counts with the last return that it reached.</p>\n\
         <h2>Return by steps</h2>\n{by_steps}<h2>Return by seconds</h2>\n{by_seconds}<h2>Final evaluation</h2>\n{}",
        runs.len(),
        html_table(results.table()),
    );
    if results.references.len() > 1 {
        let pooled = results
            .pooled
            .iter()
            .map(|(name, score)| [&[name.clone()][..], &interval(score)].concat());
        let references = results
            .references
            .iter()
            .map(|(task, [low, high])| vec![task.clone(), number(*low), number(*high)]);
        page += "<h2>All tasks together</h2>\n";
        page += &headed(&["variant", "normalised score (IQM)", "95% interval"], pooled);
        page += "<p>The scale on each task is the study's own, or else runs from the task's worst run to its best:</p>\n";
        page += &headed(&["task", "return at 0", "return at 1"], references);
    }
    if !results.improvements.is_empty() {
        let rows = results.improvements.iter().map(|(first, second, chance)| {
            [[first.clone(), second.clone()], interval(chance)].concat()
        });
        page += "<h2>Probability of improvement</h2>\n";
        page += &headed(&["a run of", "beats a run of", "with probability", "95% interval"], rows);
    }
    if results.failed() > 0 {
        let failure = |run: &RunFolder| match (run.status(), run.settings()) {
            (Status::Failed(cause), Settings { task, label, seed, .. }) => {
                Some(vec![task.clone(), label.clone(), seed.to_string(), cause])
            }
            _ => None,
        };
        page += "<h2>Failed runs</h2>\n";
        page += &headed(&["task", "variant", "seed", "cause"], runs.iter().filter_map(failure));
    }
    Ok(format!("{page}<h2>Settings that differ</h2>\n{}</body></html>\n", settings_section(runs)?))
}
