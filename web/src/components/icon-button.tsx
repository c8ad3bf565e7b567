interface Props {
  icon: string;
  label: string;
  onClick: () => unknown;
  disabled?: boolean;
  /** Ignore a double click's second click, which would act on whatever has taken the place. */
  isDestructive?: boolean;
}

export function IconButton({ icon, label, onClick, disabled, isDestructive }: Props) {
  return (
    <button
      class="icon"
      title={label}
      aria-label={label}
      disabled={disabled}
      onClick={(event) => (isDestructive && event.detail > 1) || onClick()}
    >
      {icon}
    </button>
  );
}
