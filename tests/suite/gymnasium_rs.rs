//! The adapter for gymnasium-rs.

use sbeed::envs::gymnasium_rs::envs::cartpole::CartPole;
use sbeed::envs::{GymnasiumRs, check};
use sbeed::{Task, evaluate};

use crate::support::trained;

#[test]
fn its_cart_pole_passes_the_check_and_is_learned() {
    let task = Task::custom("cart pole", || GymnasiumRs::new(CartPole::new(), 200)).unwrap();
    assert_eq!(check(&task).problems, [""; 0]);
    let [before, after] = ["steps=1 solver.policy_rate=0", "steps=40k"]
        .map(|steps| evaluate(trained(&task, steps).agent(), &task, 20, 0).unwrap().mean);
    assert!(after > 180.0 && after > 2.0 * before, "{before}, then {after}");
}
