//! Where a task's settings differ from the defaults.

use sbeed_envs::Task;

use super::Settings;

impl Settings {
    /// The defaults, with the task's preset on top.
    pub fn for_task(task: &Task) -> Self {
        let mut settings = Self::for_name(task.name());
        settings.env = task.options().clone();
        settings
    }

    /// The part of the preset that is known without opening the task.
    pub(super) fn for_name(task: &str) -> Self {
        let mut settings = Self { task: task.to_owned(), ..Self::default() };
        match task {
            "Pendulum-v1" => {
                settings.steps = 200_000;
                settings.eval.every = 20_000;
            }
            "Ant-v5" | "Humanoid-v5" => {
                settings.network.log_std = -1.0;
                settings.objective.lambda_scale = 3e-4;
            }
            _ => {}
        }
        settings
    }
}
