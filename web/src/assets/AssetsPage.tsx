import { Page } from "../ui/Page";
import { AssetList } from "./AssetList";

export const AssetsPage = () => (
  <Page title="Assets">
    <AssetList />
  </Page>
);
