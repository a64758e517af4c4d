//! Reinforcement learning by smoothed Bellman error minimisation.
