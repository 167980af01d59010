const TONES = { added: "good", removed: "bad", retyped: "warn", formula: "warn" };

export const ChangeBadge = ({ change }: { change: keyof typeof TONES }) => (
  <span className={`badge ${TONES[change]}`}>{change === "formula" ? "new formula" : change}</span>
);

export const TypeChange = ({ before, after }: { before: string | null; after: string | null }) =>
  after && (
    <span>
      <code>{before}</code> → <code>{after}</code>
    </span>
  );
