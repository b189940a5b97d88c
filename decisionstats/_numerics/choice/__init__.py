"""Choice models: the options' columns, the learners and the conditional logit."""
