"""`todo-flow run`: a loop over the public API that has a coding agent work through the backlog.

`loop` starts `turn`s, each in a `worker` process and under the handle of a `seat`. A turn takes one task,
runs the `agent` on it, and proves and lands the result. All that they have to say is in `events`.
"""
