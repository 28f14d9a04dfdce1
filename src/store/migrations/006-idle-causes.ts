export const idleCauses = `
-- Why it is idle; and what it last said, or what it wants permission for.
ALTER TABLE agents ADD COLUMN cause TEXT;
ALTER TABLE agents ADD COLUMN detail TEXT;

-- The session of the agent that coordinates it, so that a resume of that session can be told of it.
ALTER TABLE runs ADD COLUMN ownerSession TEXT;
`;
