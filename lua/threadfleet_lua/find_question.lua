-- Reads an agent's question.
-- args: session, approval
-- Returns: form while it is open, and then outcome, by?
-- include: approvals
local question = named_approval()
if not (question and (question.form or question.outcome)) then return refuse("no_approval") end
return {form = question.form, outcome = question.outcome, by = question.by}
