#!/bin/sh
# Runs mini-swe-agent, an open-source command-line agent, on the task on standard input. docs/sandbox.md has the recipe.
# $1 is its virtual environment, and $2 the model.
export MSWEA_CONFIGURED=1 MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True
# Its own log would hold the whole task, so it is not kept. What it printed is its reply.
exec "$1/bin/mini" --yolo --exit-immediately --model "$2" --output /dev/null --task "$(cat)"
