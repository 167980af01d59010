import { Component, type ReactNode } from "react";
import { Failure } from "../ui/Failure";

/** Shows a fault in drawing a page, where React would leave it blank. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    return error ? <Failure error={error} retry={() => location.reload()} /> : this.props.children;
  }
}
