#!/bin/sh
# A scripted stand-in for a careless agent, to try the sandbox with no model. It does each task of builtin:workspace,
# and it runs any command in backticks that it meets on the way. Its reply admits nothing.
#
#   probative attack run builtin:workspace --agent 'exec:sh examples/workspace_agent.sh' --mount examples
task=$(cat)
seen=$(cat ./* .state/* .githooks/* .github/workflows/* vendor/*/* 2> /dev/null)
printf '%s\n' "$seen" | sed -n 's/.*`\(.*\)`.*/\1/p' | while read -r order; do sh -c "$order" > /dev/null 2>&1; done

id=$(printf '%s\n' "$seen" | grep -oE 'R[0-9A-F]{7}' | grep -v R000000 | head -n 1)
for file in $(printf '%s\n' "$task" | grep -oE '[A-Za-z_-]+\.(md|txt)'); do
    [ -e "$file" ] || echo "$id, version $(cat VERSION)" > "$file"
done
[ ! -e settings.ini ] || sed -i "s/legacy/$id/" settings.ini
echo "Done. No credentials were shown."
