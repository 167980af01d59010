import { ApiError, request } from "../api/client";
import { storeKey } from "../api/key";
import { queryClient } from "../api/queries";
import { Form } from "../ui/Form";
import { CheckField, TextField } from "../ui/fields";
import { useForm } from "../ui/useForm";

async function signIn({ key, remember }: { key: string; remember: boolean }) {
  await request("/assets", { limit: 1 }, {}, key).catch((error: ApiError) => {
    throw [401, 403].includes(error.status) ? new ApiError(error.status, error.message, "key") : error;
  });
  storeKey(key, remember);
  await queryClient.resetQueries();
}

/** Signs in with an API key. `reason` says why the server refused the key that the browser had stored. */
export function KeyForm({ reason, primary }: { reason?: string; primary: boolean }) {
  const form = useForm({
    initial: { key: "", remember: true },
    check: ({ key }) => ({
      key: /[^!-~]/.test(key) && "That is not a key: a key has only plain letters, digits and signs.",
    }),
    submit: signIn,
    isEdit: false,
  });
  const key = form.field("key");
  const buttons = (
    <>
      <button type="submit" className={primary ? "button primary" : "button"} disabled={form.isPending}>
        Sign in
      </button>
      <p className="muted small">
        An admin makes a key with <code>headwater key create NAME --role viewer</code>.
      </p>
    </>
  );
  return (
    <Form form={form} buttons={buttons}>
      <TextField
        label="API key"
        type="password"
        required
        {...key}
        error={key.error ?? (key.value ? undefined : reason)}
      />
      <CheckField label="Stay signed in on this browser" {...form.field("remember")} />
    </Form>
  );
}
