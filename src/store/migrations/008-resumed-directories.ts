export const resumedDirectories = `
-- The directory of the session that it resumed, which need not be that of its process.
ALTER TABLE agents ADD COLUMN resumedIn TEXT;
`;
