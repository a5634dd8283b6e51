"""From conversations to memories: the queue, the rules, the model back ends, and reconciling."""
